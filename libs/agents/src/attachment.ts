/** A tool version given to an agent, in the shape of SLNG's `tool_refs`. */
import { randomUUID } from "node:crypto";
import { jsonObjectSchema } from "@toolyard/exact-json";
import { z } from "zod";

const MAX_CHAIN = 32;

export const conversationEventNameSchema = z.enum([
  "call_start",
  "first_user_message",
  "tool_succeeded",
  "tool_failed",
  "call_end",
]);
export type ConversationEventName = z.output<typeof conversationEventNameSchema>;

const triggerSchema = z
  .strictObject({ event: conversationEventNameSchema, source_attachment_id: z.string().max(64).nullish() })
  .refine(({ event }) => event !== "call_end", { path: ["event"], error: "a code tool cannot run on call_end" })
  .refine(({ event, source_attachment_id }) => event.startsWith("tool_") === !!source_attachment_id, {
    path: ["source_attachment_id"],
    error: "is needed for tool_succeeded and tool_failed, and only for them",
  });

const sourceSchema = z.discriminatedUnion("type", [
  z.strictObject({ type: z.literal("constant"), value: z.unknown() }),
  z.strictObject({ type: z.literal("template"), template: z.string().max(2000) }),
  z.strictObject({ type: z.literal("transcript_messages"), max_messages: z.int().min(1).max(2000).default(200) }),
  z.strictObject({
    type: z.enum([
      ...["first_user_message", "call_id", "agent_id", "agent_name", "trigger_event", "tool_result"],
      // These belong to voice calls, and have no value here.
      ...["room_name", "job_id", "phone_number", "call_end_reason"],
    ] as const),
  }),
]);

const systemArgumentSchema = z.strictObject({
  name: z.string().max(200),
  type: z
    .string()
    .regex(/^(?:(?:string|integer|number|boolean)(?:\[\])?|transcript_messages)$/)
    .optional()
    .describe("Accepted for SLNG's clients; the tool's own schema decides"),
  required: z.boolean().optional(),
  description: z.string().max(2000).nullish(),
  source: sourceSchema,
});
export type SystemArgument = z.output<typeof systemArgumentSchema>;

const noEffect = jsonObjectSchema.nullish().describe("Accepted for SLNG's clients; it has no effect");

export const attachmentSchema = z
  .strictObject({
    attachment_id: z.string().min(1).max(64).default(randomUUID).meta({ default: undefined }),
    tool_id: z.string().max(200).describe("A tool's id or name"),
    version: z.int().positive().max(1e9).nullish().describe("By default, the one that is live when the agent is saved"),
    description: z.string().max(2000).nullish().describe("Replaces the tool's own, for this agent"),
    invocation: z.enum(["model", "system"]).default("model").describe("`system` runs it on call events"),
    system: z
      .strictObject({
        triggers: z.array(triggerSchema).min(1).max(32),
        arguments: z.array(systemArgumentSchema).max(256).default([]),
      })
      .nullish(),
    argument_overrides: jsonObjectSchema.nullish().describe("Values that the model can neither see nor change"),
    execution_policy: noEffect,
    config_overrides: noEffect,
  })
  .refine(({ invocation, system }) => (invocation === "system") === !!system, {
    path: ["system"],
    error: 'is needed when `invocation` is "system", and only then',
  });
export type Attachment = z.output<typeof attachmentSchema>;

export const attachmentsSchema = z
  .array(attachmentSchema)
  .max(128)
  .superRefine((attachments, context) => {
    const fault = triggerFault(attachments);
    if (fault) context.addIssue(fault);
  });

export function sourcesOf({ system }: Attachment): string[] {
  return system?.triggers.flatMap((trigger) => trigger.source_attachment_id ?? []) ?? [];
}

function triggerFault(attachments: Attachment[]): string | undefined {
  const byId = new Map(attachments.map((it) => [it.attachment_id, it]));
  if (byId.size < attachments.length) return "each attachment_id must be used once";
  const unknown = attachments.flatMap(sourcesOf).find((id) => !byId.has(id));
  if (unknown) return `source_attachment_id ${unknown} names no attachment of this agent`;

  // Each round takes away the attachments whose sources are all gone. A loop can never be taken away.
  for (let chain = 0; byId.size > 0; chain++) {
    const free = [...byId.values()].filter((it) => !sourcesOf(it).some((id) => byId.has(id)));
    if (free.length === 0)
      return `the triggers of these attachments form or follow a loop: ${[...byId.keys()].join(", ")}`;
    if (chain > MAX_CHAIN) return `a chain of triggers may be at most ${MAX_CHAIN} long`;
    for (const { attachment_id } of free) byId.delete(attachment_id);
  }
  return undefined;
}
