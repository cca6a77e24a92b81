import { busSettings } from "@toolyard/jobs";
import { registryClientSettings, serviceTokenSettings } from "@toolyard/rpc";
import { type SettingsOf, secondsSetting, sharedLimits } from "@toolyard/settings";
import { sourceLimits } from "@toolyard/sources";
import { storeSettings } from "@toolyard/store";
import { portSettings } from "./ports.ts";

export const gatewaySettings = {
  ...portSettings,
  TOOLYARD_GATEWAY_DRAIN_SECONDS: secondsSetting(10, "How long a gateway that is stopping lets its requests finish"),
  TOOLYARD_MAX_REQUEST_BYTES: sharedLimits.TOOLYARD_MAX_REQUEST_BYTES,
  TOOLYARD_MAX_BLOCKS: sharedLimits.TOOLYARD_MAX_BLOCKS,
  TOOLYARD_MAX_FILE_BYTES: sharedLimits.TOOLYARD_MAX_FILE_BYTES,
  TOOLYARD_MAX_TOOL_UPLOAD_BYTES: sourceLimits.TOOLYARD_MAX_TOOL_UPLOAD_BYTES,
  TOOLYARD_GATEWAY_TOKEN: serviceTokenSettings.TOOLYARD_GATEWAY_TOKEN,
  ...registryClientSettings,
  ...busSettings,
  ...storeSettings,
};

export type GatewaySettings = SettingsOf<typeof gatewaySettings>;
