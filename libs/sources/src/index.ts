export * from "./names.ts";
export * from "./source.ts";
