export * from "./client.ts";
export type * from "./definitions.ts";
export { channelOptions, loadPublicProtos } from "./definitions.ts";
export type { Job__Output as GrpcJob } from "./generated/toolyard/jobs/v1/Job.ts";
export * from "./keys.ts";
export * from "./registry.ts";
export * from "./server.ts";
export { traceAnswer } from "./spans.ts";
export { toStatus } from "./wire-errors.ts";
