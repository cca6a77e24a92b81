import { z } from "zod";

export const logSettings = {
  TOOLYARD_LOG_LEVEL: z
    .enum(["trace", "debug", "info", "warn", "error", "fatal", "silent"])
    .default("info")
    .describe("The least important log lines that are written"),
};

export const upSettings = {
  ...logSettings,
  TOOLYARD_HOME: z.string().optional().describe("The data folder; by default, toolyard in XDG_DATA_HOME"),
  TOOLYARD_NATS_PORT: z.coerce
    .number()
    .int()
    .min(1)
    .max(65_535)
    .optional()
    .describe("For the NATS that `up` runs; by default, a free one"),
  TOOLYARD_NATS_SERVER: z
    .string()
    .default("nats-server")
    .describe("The program that `up` runs as NATS, 2.12 or newer; the launcher defaults it to one that it builds"),
  TOOLYARD_CACHE: z
    .string()
    .describe("Downloaded programs and environments; the launcher defaults it to toolyard in XDG_CACHE_HOME"),
  TOOLYARD_RUNTIME: z.string().describe("The conda environment of environment.yml; the launcher sets this"),
};
