import { countSetting } from "@toolyard/settings";
import { z } from "zod";

export const hostSettings = {
  TOOLYARD_HOST: z
    .string()
    .default("127.0.0.1")
    .describe("The address that the HTTP ports and the public gRPC port listen on"),
};

const NOT_A_PORT = 'must be a port number, or "off"';

export const statusSettings = {
  ...hostSettings,
  TOOLYARD_STATUS_PORT: z
    .union([z.literal("off"), z.coerce.number().int(NOT_A_PORT).min(0, NOT_A_PORT).max(65535, NOT_A_PORT)], NOT_A_PORT)
    .default("off")
    .describe("Serves /metrics, /livez and /readyz, without a key; 0 takes a free port"),
};

const collectorUrl = z.url({ protocol: /^https?$/, error: "must be an http or https URL" }).optional();

export const tracingSwitches = {
  OTEL_EXPORTER_OTLP_ENDPOINT: collectorUrl.describe("A collector's OTLP/HTTP address; setting it turns traces on"),
  OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: collectorUrl.describe(
    "In place of `OTEL_EXPORTER_OTLP_ENDPOINT`, the full URL with its path",
  ),
  OTEL_SDK_DISABLED: z.stringbool().default(false).describe("`true` keeps traces off, even with a collector"),
};

/** Read only when traces are on, since these may be meant for another program. */
export const tracingSettings = {
  OTEL_EXPORTER_OTLP_PROTOCOL: z
    .enum(["http/protobuf", "http/json"])
    .default("http/protobuf")
    .describe("How spans are sent; OTLP over gRPC is not supported"),
  OTEL_TRACES_SAMPLER_ARG: z.coerce
    .number()
    .min(0)
    .max(1)
    .default(1)
    .describe("The share of new traces that are kept; a caller's traceparent decides for its own"),
  OTEL_BSP_SCHEDULE_DELAY: countSetting(5000, "Milliseconds between exports of spans"),
};
