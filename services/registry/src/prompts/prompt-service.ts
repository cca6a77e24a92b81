import { promptOutcomeSchema } from "@toolyard/prompts";
import type { RegistryHandlers } from "@toolyard/rpc";
import { readSource } from "@toolyard/sources";
import type { UploadOptions } from "@toolyard/tools";
import { soleTarget } from "../general/targets.ts";
import { callerOf, document, type Registry } from "../registry.ts";

export function promptService({ prompts, objects, limits }: Registry): RegistryHandlers["prompts"] {
  return {
    async CreatePromptDraft(request) {
      const caller = callerOf(request);
      const { filename, content } = request;
      const { name, description = "" } = JSON.parse(request.json) as UploadOptions;
      const target = soleTarget(filename, await readSource(filename, content, limits), name);
      const upload = { bundle: await objects.putBundle(caller.workspace, content), filename, pins: [] };
      return document(await prompts.create(caller, { upload, target, description }));
    },
    GetPromptDraft: async (it) => document(await prompts.get(callerOf(it).workspace, it.id)),
    CancelPromptDraft: async (it) => document(await prompts.cancel(callerOf(it).workspace, it.id)),
    StartPromptDraft: async ({ workspace, id }) => document(await prompts.start(workspace, id)),

    async FinishPromptDraft({ workspace, id, outcome_json }) {
      await prompts.finish(workspace, id, promptOutcomeSchema.parse(JSON.parse(outcome_json)));
      return document(null);
    },
  };
}
