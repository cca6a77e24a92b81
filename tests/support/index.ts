export * from "./api.ts";
export * from "./files.ts";
export * from "./plain-python.ts";
export * from "./processes.ts";
export * from "./stack.ts";
export * from "./toolyard-process.ts";
export * from "./until.ts";
