import { hash } from "node:crypto";
import {
  type Attachment,
  type ConversationEvent,
  type ConversationEventName,
  fillVariables,
  type Message,
  type Step,
  type SystemArgument,
} from "@toolyard/agents";
import { SCHEMA_VERSION, subjects } from "@toolyard/jobs";
import type { Caller } from "@toolyard/rpc";
import type { Dependencies } from "../dependencies.ts";
import { callTool } from "../steps/call-tool.ts";
import type { Journal } from "../steps/journal.ts";
import { overridesOf, resolveAttachment } from "../tools/toolbox.ts";
import type { Conversation } from "./conversation.ts";

interface Happening {
  event: ConversationEventName;
  /** What began the chain: an event of the conversation, or a step of the model's. Each trigger fires once for it. */
  root: string;
  source?: { attachment_id: string; step: Step };
}

/**
 * Runs the tools that wait for a conversation's events. A run's job id is made from the conversation, the trigger and its cause,
 * so however many replicas and requests see an event, the queue lets one job run and gives them all its result.
 */
export class Triggers {
  readonly #dependencies: Dependencies;
  readonly #caller: Caller;
  readonly #conversation: Conversation;
  readonly #journal: Journal;
  readonly #messages: Message[];
  readonly #earlier: Map<string, Step>;
  readonly #fired = new Set<string>();

  constructor(
    dependencies: Dependencies,
    caller: Caller,
    conversation: Conversation,
    journal: Journal,
    messages: Message[] = [],
  ) {
    this.#dependencies = dependencies;
    this.#caller = caller;
    this.#conversation = conversation;
    this.#journal = journal;
    this.#messages = messages;
    this.#earlier = new Map(conversation.entries.flatMap(({ step }) => (step ? [[step.id, step]] : [])));
  }

  /** Each of these gives the steps that the conversation did not hold yet. */
  onConversationStart(): Promise<Step[]> {
    return this.#fire({ event: "call_start", root: "call_start" });
  }

  onFirstUserMessage(): Promise<Step[]> {
    return this.#announced({ event: "first_user_message", root: "first_user_message" });
  }

  onToolEnd({ attachment_id }: Attachment, step: Step, root = step.id): Promise<Step[]> {
    const event = step.status === "succeeded" ? "tool_succeeded" : "tool_failed";
    return this.#announced({ event, root, source: { attachment_id, step } });
  }

  #announced(happening: Happening): Promise<Step[]> {
    const { event, source } = happening;
    const { record } = this.#conversation;
    if (record && !(source && this.#earlier.has(source.step.id))) {
      this.#dependencies.bus.publish(subjects.conversationEvent(this.#caller.workspace, record.id, event), {
        v: SCHEMA_VERSION,
        event,
        call_id: record.id,
        agent_id: record.agent_id,
        key_id: this.#caller.id,
        source_attachment_id: source?.attachment_id,
        execution_id: source?.step.execution_id,
      } satisfies ConversationEvent);
    }
    return this.#fire(happening);
  }

  async #fire(happening: Happening): Promise<Step[]> {
    const { event, root, source } = happening;
    const waiting = this.#conversation.agent?.tool_refs.filter(({ system }) =>
      system?.triggers.some(
        (it) => it.event === event && (it.source_attachment_id ?? undefined) === source?.attachment_id,
      ),
    );
    const steps: Step[] = [];
    for (const attachment of waiting ?? []) {
      const cause = JSON.stringify([
        this.#conversation.id,
        root,
        attachment.attachment_id,
        event,
        source?.attachment_id,
      ]);
      const id = `exec-${hash("sha256", cause).slice(0, 32)}`;
      if (this.#fired.has(id)) continue;
      this.#fired.add(id);
      const earlier = this.#earlier.get(id);
      const step = earlier ?? (await this.#run(id, attachment, happening));
      steps.push(...(earlier ? [] : [step]), ...(await this.onToolEnd(attachment, step, root)));
    }
    return steps;
  }

  /** It is not cancelled with the request, since it would not run again. */
  async #run(id: string, attachment: Attachment, happening: Happening): Promise<Step> {
    const tool = await resolveAttachment(this.#dependencies, this.#caller, attachment);
    const values =
      attachment.system?.arguments.map(({ name, source }) => [name, this.#valueOf(source, happening)]) ?? [];
    const given = {
      ...Object.fromEntries(values.filter(([, value]) => value !== undefined)),
      ...overridesOf(attachment, this.#conversation.variables),
    };
    const heading = {
      id,
      type: "call",
      event: happening.event,
      tool: tool.name,
      input: JSON.stringify(given),
    } as const;
    return this.#journal.step(heading, () =>
      callTool(this.#dependencies, this.#caller, tool, given, { id, may_repeat: true }),
    );
  }

  #valueOf(source: SystemArgument["source"], happening: Happening): unknown {
    const { id, agent, variables } = this.#conversation;
    // Whoever runs it, a tool that waits for the start sees a conversation without messages.
    const messages = happening.root === "call_start" ? [] : this.#messages;
    if (source.type === "constant") return source.value;
    if (source.type === "template") return fillVariables(source.template, variables);
    if (source.type === "transcript_messages") return messages.slice(-source.max_messages);
    const values: Partial<Record<typeof source.type, unknown>> = {
      first_user_message: messages.find(({ role }) => role === "user")?.content,
      call_id: id,
      agent_id: agent?.id,
      agent_name: agent?.name,
      trigger_event: happening.event,
      tool_result: happening.source?.step.output,
    };
    return values[source.type];
  }
}
