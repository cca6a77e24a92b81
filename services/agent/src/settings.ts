import { busSettings } from "@toolyard/jobs";
import { modelSettings } from "@toolyard/models";
import { chatSettings, listenSetting, registryClientSettings } from "@toolyard/rpc";
import { countSetting, type SettingsOf, secondsSetting, sharedLimits } from "@toolyard/settings";
import { storeSettings } from "@toolyard/store";

export const agentSettings = {
  TOOLYARD_AGENT_SERVICE_LISTEN: listenSetting("127.0.0.1:5010", "the agent service"),
  TOOLYARD_AGENT_MAX_TURNS: countSetting(25, "How often the model is asked in one chat request"),
  TOOLYARD_AGENT_BUILD_TRIES: countSetting(5, "How often the Tool Builder writes a tool before it gives up"),
  TOOLYARD_AGENT_FEEDBACK_LENGTH: countSetting(16_000, "Characters of a step's output that the model reads"),
  TOOLYARD_AGENT_DRAIN_SECONDS: secondsSetting(20, "How long a stopping agent service lets its chats finish"),
  TOOLYARD_MAX_BLOCKS: sharedLimits.TOOLYARD_MAX_BLOCKS,
  ...modelSettings,
  ...chatSettings,
  ...registryClientSettings,
  ...busSettings,
  ...storeSettings,
};
export type AgentSettings = SettingsOf<typeof agentSettings>;
