import type { JobClient } from "@toolyard/jobs";
import { promptOutcomeSchema } from "@toolyard/prompts";
import type { RegistryHandlers } from "@toolyard/rpc";
import type { SourceLimits } from "@toolyard/sources";
import { readUploadedSource } from "@toolyard/sources";
import type { UploadOptions } from "@toolyard/tools";
import type { Audit } from "../audit/audit.ts";
import { newEntry } from "../audit/entries.ts";
import { callerOf, document } from "../handlers.ts";
import type { StoredObjects } from "../objects/stored-objects.ts";
import { soleTarget } from "../upload-targets.ts";
import { isOpen, type PromptDrafts } from "./prompt-drafts.ts";

interface Dependencies {
  prompts: PromptDrafts;
  objects: StoredObjects;
  limits: SourceLimits;
  jobs: JobClient;
}

export function promptService(
  { prompts, objects, limits, jobs }: Dependencies,
  audit: Audit,
): RegistryHandlers["prompts"] {
  return {
    async CreatePromptDraft(request) {
      const caller = callerOf(request);
      const { filename, content } = request;
      const { name, description = "", pool } = JSON.parse(request.json) as UploadOptions;
      if (pool) jobs.executorFor(caller.workspace, pool);
      const target = soleTarget(filename, await readUploadedSource(filename, content, limits), name);
      const upload = { bundle: await objects.putBundle(caller.workspace, content), filename, pins: [] };
      return document(await prompts.create(caller, { upload, target, description, pool }));
    },
    GetPromptDraft: async (it) => document(await prompts.get(callerOf(it).workspace, it.id)),
    async CancelPromptDraft({ id, ...it }) {
      const caller = callerOf(it);
      if (isOpen(await prompts.get(caller.workspace, id)))
        await audit.record([newEntry(caller, "prompt_draft.cancelled", [id])]);
      return document(await prompts.cancel(caller.workspace, id));
    },
    StartPromptDraft: async ({ workspace, id }) => document(await prompts.start(workspace, id)),

    async FinishPromptDraft({ workspace, id, outcome_json }) {
      await prompts.finish(workspace, id, promptOutcomeSchema.parse(JSON.parse(outcome_json)));
      return document(null);
    },
  };
}
