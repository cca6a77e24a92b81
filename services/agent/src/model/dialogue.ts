import { type Model, type ModelMessage, streamAnswer } from "@toolyard/models";
import type { FunctionDefinition } from "@toolyard/tools";
import { type FunctionCall, TurnReader, wrongAnswer } from "./turn-reader.ts";

export interface Turn {
  text: string;
  calls: FunctionCall[];
  finish_reason: "stop" | "length" | "content_filter";
}

/** The messages that a model has read and written in one request. */
export class Dialogue {
  readonly tokens = { prompt_tokens: 0, completion_tokens: 0 };
  readonly #messages: ModelMessage[] = [];
  readonly #model: Model;
  readonly #sampling: object;
  readonly #signal: AbortSignal;
  #turns = 0;

  constructor(model: Model, sampling: object, signal: AbortSignal) {
    this.#model = model;
    this.#sampling = sampling;
    this.#signal = signal;
  }

  /** Many models' templates refuse two messages of one role in a row, so those are joined. */
  add(role: "system" | "user" | "assistant", content: string): void {
    const last = this.#messages.at(-1);
    if (last?.role === role) last.content += `\n\n${content}`;
    else this.#messages.push({ role, content });
  }

  answerCall({ id }: FunctionCall, content: string): void {
    this.#messages.push({ role: "tool", tool_call_id: id, content });
  }

  async ask(tools: FunctionDefinition[] = [], onText: (piece: string) => void = () => {}): Promise<Turn> {
    const request = { ...this.#sampling, messages: this.#messages, ...(tools.length > 0 && { tools }) };
    const turn = new TurnReader();
    for await (const chunk of streamAnswer(this.#model, request, this.#signal)) onText(turn.read(chunk));
    const { text, calls, finish, tokens } = turn;
    if (!finish) throw wrongAnswer("broke off, or was not a stream of chat completions (TOOLYARD_LLM_BASE_URL)");
    // After work has been done, a model may have nothing to add, and the work must not be lost with an error.
    if (!text && calls.length === 0 && this.#turns === 0 && finish !== "length")
      throw wrongAnswer(`was empty (finish_reason "${finish}")`);
    this.#turns++;
    this.tokens.prompt_tokens += tokens.prompt_tokens ?? 0;
    this.tokens.completion_tokens += tokens.completion_tokens ?? 0;
    this.#messages.push(turn.message);
    return { text, calls, finish_reason: finish === "length" || finish === "content_filter" ? finish : "stop" };
  }
}
