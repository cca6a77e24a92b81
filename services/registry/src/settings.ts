import { busSettings, streamSettings } from "@toolyard/jobs";
import { listenSetting, registryTlsSettings, serviceTokenSettings } from "@toolyard/rpc";
import { countSetting, type SettingsOf, secondsSetting, sharedLimits } from "@toolyard/settings";
import { sourceLimits } from "@toolyard/sources";
import { storeSettings } from "@toolyard/store";
import { databaseSettings } from "./database/connect.ts";
import { keySettings } from "./keys/configured-keys.ts";
import { vaultSettings } from "./vault/cipher.ts";

export const registrySettings = {
  TOOLYARD_REGISTRY_LISTEN: listenSetting("127.0.0.1:5009", "the registry"),
  TOOLYARD_RETENTION_DAYS: sharedLimits.TOOLYARD_RETENTION_DAYS,
  TOOLYARD_PROMPT_DRAFT_SECONDS: secondsSetting(360, "How long drafting a prompt may take"),
  TOOLYARD_MAX_CONTAINERS: countSetting(100, "Running containers that a workspace may have"),
  ...sourceLimits,
  ...keySettings,
  ...vaultSettings,
  ...databaseSettings,
  ...serviceTokenSettings,
  ...registryTlsSettings,
  ...streamSettings,
  ...busSettings,
  ...storeSettings,
};

export type RegistrySettings = SettingsOf<typeof registrySettings>;
