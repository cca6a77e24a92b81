import { Bus, busSettings, JobClient } from "@toolyard/jobs";
import type { Logger } from "@toolyard/logging";
import { connectToModel, modelSettings } from "@toolyard/models";
import { connectToRegistry, registryClientSettings, serviceTokenSettings } from "@toolyard/rpc";
import type { SettingsOf } from "@toolyard/settings";
import { sourceLimits } from "@toolyard/sources";
import { Store, storeSettings } from "@toolyard/store";
import { takeDrafts } from "./worker.ts";

export const promptGenerationSettings = {
  ...modelSettings,
  ...sourceLimits,
  TOOLYARD_PROMPT_GENERATION_TOKEN: serviceTokenSettings.TOOLYARD_PROMPT_GENERATION_TOKEN,
  ...registryClientSettings,
  ...busSettings,
  ...storeSettings,
};

export async function startPromptGeneration(
  settings: SettingsOf<typeof promptGenerationSettings>,
  log: Logger,
): Promise<AsyncDisposable> {
  await using resources = new AsyncDisposableStack();
  const registry = resources.use(connectToRegistry(settings, settings.TOOLYARD_PROMPT_GENERATION_TOKEN));
  const store = resources.use(await Store.open(settings));
  const bus = resources.use(await Bus.connect(settings, "prompt-generation", log));
  const jobs = resources.use(new JobClient(bus, store, log));
  resources.use(
    await takeDrafts(bus, registry, log, { jobs, store, limits: settings, model: connectToModel(settings) }),
  );
  return resources.move();
}
