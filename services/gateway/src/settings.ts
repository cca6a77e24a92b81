import { busSettings } from "@toolyard/jobs";
import { chatClientSettings, registryClientSettings, serviceTokenSettings } from "@toolyard/rpc";
import { countSetting, type SettingsOf, secondsSetting, sharedLimits } from "@toolyard/settings";
import { sourceLimits } from "@toolyard/sources";
import { storeSettings } from "@toolyard/store";
import { z } from "zod";
import { diskSettings } from "./full-disk.ts";
import { portSettings } from "./ports.ts";

export const gatewaySettings = {
  ...portSettings,
  TOOLYARD_CONSOLE_FOLDER: z.string().optional().describe("The built console. `toolyard` builds it and sets this"),
  ...diskSettings,
  TOOLYARD_MCP_ORIGINS: z
    .string()
    .default("")
    .transform((list) => list.match(/[^\s,]+/g) ?? [])
    .describe("Host names, separated by commas, whose web pages may call /mcp; loopback always may"),
  TOOLYARD_GATEWAY_DRAIN_SECONDS: secondsSetting(10, "How long a gateway that is stopping lets its requests finish"),
  TOOLYARD_GATEWAY_BUFFER_BYTES: z.coerce
    .number()
    .int()
    .positive()
    .optional()
    .describe(
      "The large bodies, and likewise results, that a gateway holds at once; by default 1/40 of memory, up to 128 MiB",
    ),
  TOOLYARD_MAX_REQUESTS_PER_KEY: countSetting(2048, "The requests and streams that a key may have open at a gateway"),
  TOOLYARD_MAX_REQUEST_BYTES: sharedLimits.TOOLYARD_MAX_REQUEST_BYTES,
  TOOLYARD_MAX_BLOCKS: sharedLimits.TOOLYARD_MAX_BLOCKS,
  TOOLYARD_MAX_FILE_BYTES: sharedLimits.TOOLYARD_MAX_FILE_BYTES,
  TOOLYARD_MAX_TOOL_UPLOAD_BYTES: sourceLimits.TOOLYARD_MAX_TOOL_UPLOAD_BYTES,
  TOOLYARD_GATEWAY_TOKEN: serviceTokenSettings.TOOLYARD_GATEWAY_TOKEN,
  ...chatClientSettings,
  ...registryClientSettings,
  ...busSettings,
  ...storeSettings,
};

export type GatewaySettings = SettingsOf<typeof gatewaySettings>;
