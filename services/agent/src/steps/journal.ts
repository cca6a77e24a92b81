import { clip, type Entry, type Step } from "@toolyard/agents";
import { httpStatusByCode, ToolyardError } from "@toolyard/errors";
import { randomHex } from "@toolyard/jobs";
import type { Caller } from "@toolyard/rpc";
import type { Dependencies } from "../dependencies.ts";

export type StepOutcome = Pick<Step, "status" | "output"> &
  Partial<Pick<Step, "execution_id" | "files" | "removed_files">>;
type Heading = Pick<Step, "type" | "tool" | "input" | "event"> & { id?: string };

interface Place {
  chat_id: string;
  call_id: string;
  turn_at: number;
}

/** Times the steps of one request, tells of each as it starts and ends, and has the registry keep them. */
export class Journal {
  readonly #dependencies: Dependencies;
  readonly #caller: Caller;
  readonly #place: Place;
  readonly #onStep: (step: Step) => void;
  readonly #writes: Promise<unknown>[] = [];
  #nextIndex: number;

  /** `firstIndex` leaves room for the messages that come before the steps. */
  constructor(
    dependencies: Dependencies,
    caller: Caller,
    place: Place,
    firstIndex = 0,
    onStep: (step: Step) => void = () => {},
  ) {
    this.#dependencies = dependencies;
    this.#caller = caller;
    this.#place = place;
    this.#nextIndex = firstIndex;
    this.#onStep = onStep;
  }

  /** A refusal that the model or its user could mend is a failed step. Any other error ends the request. */
  async step(heading: Heading, work: () => Promise<StepOutcome>, signal?: AbortSignal): Promise<Step> {
    const startedAt = performance.now();
    const index = this.#nextIndex++;
    const running: Step = {
      id: `step-${randomHex()}`,
      ...heading,
      status: "running",
      output: "",
      execution_id: null,
      files: [],
      duration_ms: 0,
    };
    const finish = (outcome: StepOutcome): Step => {
      const output = clip(outcome.output, this.#dependencies.settings.TOOLYARD_AGENT_FEEDBACK_LENGTH);
      const step = {
        ...running,
        ...outcome,
        output,
        duration_ms: Math.round((performance.now() - startedAt) * 10) / 10,
      };
      this.#onStep(step);
      this.#keep([{ id: step.id, index, step }]);
      return step;
    };
    this.#onStep(running);
    try {
      return finish(await work());
    } catch (thrown) {
      const { code, message } = ToolyardError.from(thrown);
      if (!signal?.aborted && code !== "rate_limited" && httpStatusByCode[code] < 500)
        return finish({ status: "failed", output: message });
      // An event's tool may yet run, and its result must then be the one that is kept.
      if (!heading.event) finish({ status: code === "deadline_exceeded" ? "timed_out" : "failed", output: message });
      throw thrown;
    }
  }

  /** Not for a request that has failed before its first step, which a client may send again. */
  keepMessages(asked: Entry["message"][], answer: string): void {
    const entries = [...asked.entries(), [this.#nextIndex++, { role: "assistant", content: answer }] as const];
    this.#keep(entries.map(([index, message]) => ({ id: `message-${randomHex()}`, index, message })));
  }

  get hasSteps(): boolean {
    return this.#writes.length > 0;
  }

  async kept(): Promise<void> {
    await Promise.all(this.#writes);
  }

  /** The model goes on meanwhile. */
  #keep(entries: Omit<Entry, "turn_at">[]): void {
    const { turn_at, chat_id, call_id } = this.#place;
    const write = this.#dependencies.registry.conversations.AddEntries({
      caller: this.#caller,
      chat_id,
      conversation_id: call_id,
      entries: entries.map((entry) => ({ ...entry, turn_at })),
    });
    write.catch(() => {});
    this.#writes.push(write);
  }
}
