export * from "./client.ts";
export type * from "./definitions.ts";
export * from "./keys.ts";
export * from "./registry.ts";
export * from "./server.ts";
