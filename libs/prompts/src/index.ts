export * from "./check.ts";
export * from "./compose.ts";
export * from "./drafts.ts";
