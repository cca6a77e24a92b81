import { promptDraftSchema, promptOrderSchema, promptOutcomeSchema } from "@toolyard/prompts";
import { draftOptionsSchema } from "@toolyard/tools";
import { z } from "zod";
import { method } from "../contract.ts";
import { named } from "../wire/from-schema.ts";
import { caller, uploadedFile } from "./fields.ts";

named("PromptDraftStatus", promptOutcomeSchema.shape.status);
const draft = named("PromptDraft", promptDraftSchema);

const byId = { caller, id: z.string() };
const asDrafter = { workspace: z.string(), id: z.string() };

/** The state of prompt drafts. The work itself reaches the prompt-generation service over NATS. */
export const prompts = {
  name: "toolyard.registry.v1.PromptDraftService",
  methods: {
    CreatePromptDraft: method({ caller, ...uploadedFile, options: draftOptionsSchema }, draft),
    GetPromptDraft: method(byId, draft),
    CancelPromptDraft: method(byId, draft),
    /** Marks the draft as running and gives what to do, or null if it has ended. */
    StartPromptDraft: method(asDrafter, { order: named("PromptOrder", promptOrderSchema).nullable() }),
    /** Has no effect on a draft that has ended. */
    FinishPromptDraft: method({ ...asDrafter, outcome: named("PromptOutcome", promptOutcomeSchema) }, {}),
  },
};
