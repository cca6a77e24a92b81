export * from "./limits.ts";
export * from "./parse.ts";
