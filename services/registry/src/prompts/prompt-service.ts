import type { JobClient } from "@toolyard/jobs";
import type { RegistryHandlers } from "@toolyard/rpc";
import type { SourceLimits } from "@toolyard/sources";
import { readUploadedSource } from "@toolyard/sources";
import type { Audit } from "../audit/audit.ts";
import { newEntry } from "../audit/entries.ts";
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
    async CreatePromptDraft({ caller, filename, content, options: { name, description = "", pool } }) {
      if (pool) jobs.executorFor(caller.workspace, pool);
      const target = soleTarget(filename, await readUploadedSource(filename, content, limits), name);
      const upload = { bundle: await objects.putBundle(caller.workspace, content), filename, pins: [] };
      return prompts.create(caller, { upload, target, description, pool });
    },
    GetPromptDraft: ({ caller, id }) => prompts.get(caller.workspace, id),
    async CancelPromptDraft({ caller, id }) {
      if (isOpen(await prompts.get(caller.workspace, id)))
        await audit.record([newEntry(caller, "prompt_draft.cancelled", [id])]);
      return prompts.cancel(caller.workspace, id);
    },
    StartPromptDraft: async ({ workspace, id }) => ({ order: await prompts.start(workspace, id) }),

    async FinishPromptDraft({ workspace, id, outcome }) {
      await prompts.finish(workspace, id, outcome);
      return {};
    },
  };
}
