export { unpackedBytes } from "./archive.ts";
export * from "./names.ts";
export * from "./source.ts";
