import { setTimeout } from "node:timers/promises";
import { ToolyardError } from "@toolyard/errors";
import { type Bus, randomHex, subjects, withTrace } from "@toolyard/jobs";
import { type PromptDraft, type PromptOrder, type PromptOutcome, TIMED_OUT, withoutPrompt } from "@toolyard/prompts";
import type { Caller } from "@toolyard/rpc";
import type { Collection, Db, Filter } from "mongodb";

interface DraftDocument {
  _id: string;
  workspace: string;
  order: PromptOrder;
  outcome: PromptOutcome;
  created_at: Date;
}

const POLL_MS = 25;
/** An upload waits this long for a service to take its draft. */
const PICK_UP_MS = 15_000;

export const isOpen = ({ status }: PromptOutcome): boolean => status === "queued" || status === "running";

/** The state of prompt drafts. One that has ended never changes again. */
export class PromptDrafts {
  readonly #drafts: Collection<DraftDocument>;
  readonly #bus: Bus;
  readonly #limitMs: number;

  constructor(database: Db, bus: Bus, limitSeconds: number) {
    this.#drafts = database.collection("prompt_drafts");
    this.#bus = bus;
    this.#limitMs = limitSeconds * 1000;
  }

  async create({ id, workspace }: Caller, work: Omit<PromptOrder, "key_id" | "deadline">): Promise<PromptDraft> {
    const order = { ...work, key_id: id, deadline: Date.now() + this.#limitMs };
    const draft = {
      _id: `draft-${randomHex()}`,
      workspace,
      order,
      outcome: withoutPrompt("queued"),
      created_at: new Date(),
    };
    await this.#drafts.insertOne(draft);
    await this.#bus.jetstream
      .publish(subjects.promptDraft(workspace), draft._id, withTrace())
      .catch((cause: unknown) => {
        throw new ToolyardError("unavailable", "The queue of prompt drafts is full or does not answer.", { cause });
      });
    return toView(draft);
  }

  async get(workspace: string, id: string): Promise<PromptDraft> {
    const draft = await this.#drafts.findOne({ _id: id, workspace });
    if (!draft) throw new ToolyardError("not_found", `No prompt draft has the id "${id}".`);
    return toView(draft);
  }

  async listOpen(): Promise<{ id: string; workspace: string; keyId: string }[]> {
    const recent = { ...whileOpen(), created_at: { $gt: new Date(Date.now() - this.#limitMs) } };
    const drafts = await this.#drafts.find(recent, { projection: { workspace: 1, "order.key_id": 1 } }).toArray();
    return drafts.map(({ _id, workspace, order }) => ({ id: _id, workspace, keyId: order.key_id }));
  }

  async start(workspace: string, id: string): Promise<PromptOrder | null> {
    const draft = await this.#drafts.findOneAndUpdate(open(workspace, id), { $set: { "outcome.status": "running" } });
    return draft?.order ?? null;
  }

  async finish(workspace: string, id: string, outcome: PromptOutcome): Promise<void> {
    await this.#drafts.updateOne(open(workspace, id), { $set: { outcome } });
  }

  async cancel(workspace: string, id: string): Promise<PromptDraft> {
    await this.finish(workspace, id, withoutPrompt("cancelled"));
    const draft = await this.get(workspace, id);
    this.#bus.publish(subjects.cancel(workspace, draft.id));
    return draft;
  }

  /** Makes a draft and waits for its end. */
  async draftNow(caller: Caller, work: Parameters<PromptDrafts["create"]>[1]): Promise<PromptDraft> {
    let draft = await this.create(caller, work);
    for (const pickUpBy = Date.now() + PICK_UP_MS; isOpen(draft); draft = await this.get(caller.workspace, draft.id)) {
      if (draft.status === "queued" && Date.now() > pickUpBy) return this.cancel(caller.workspace, draft.id);
      await setTimeout(POLL_MS);
    }
    return draft;
  }
}

function whileOpen(): Filter<DraftDocument> {
  return { "outcome.status": { $in: ["queued", "running"] }, "order.deadline": { $gt: Date.now() } };
}

function open(workspace: string, _id: string): Filter<DraftDocument> {
  return { _id, workspace, ...whileOpen() };
}

/** The limit holds even if no service is there to say so. */
function toView({ _id, order, outcome, created_at }: DraftDocument): PromptDraft {
  const shown = isOpen(outcome) && Date.now() >= order.deadline ? withoutPrompt("failed", TIMED_OUT) : outcome;
  return { id: _id, name: order.target.name, created_at: created_at.toISOString(), ...shown };
}
