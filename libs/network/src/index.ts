export * from "./reach.ts";
export * from "./rules.ts";
