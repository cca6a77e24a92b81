export * from "./api.ts";
export * from "./jobs.ts";
