import { ToolyardError } from "@toolyard/errors";
import { isJson } from "@toolyard/exact-json";
import { randomHex } from "@toolyard/jobs";
import { type Model, type ModelMessage, streamAnswer } from "@toolyard/models";
import { KiB } from "@toolyard/settings";
import type { FunctionDefinition } from "@toolyard/tools";

/** Far more than models write in one turn, unless they are stuck. */
const MAX_TURN_LENGTH = 256 * KiB;
const MAX_CALLS = 32;

export interface FunctionCall {
  id: string;
  name: string;
  arguments: string;
}

export interface Turn {
  text: string;
  calls: FunctionCall[];
  /** The model reached its limit of tokens. */
  isCutOff: boolean;
}

/** The messages that a model has read and written in one request. */
export class Dialogue {
  readonly tokens = { prompt_tokens: 0, completion_tokens: 0 };
  readonly #messages: ModelMessage[] = [];
  readonly #model: Model;
  readonly #sampling: object;
  readonly #signal: AbortSignal;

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
    const callsByIndex = new Map<number, FunctionCall>();
    let [text, length] = ["", 0];
    let finish: string | undefined;
    let tokens = { prompt_tokens: 0, completion_tokens: 0 };
    for await (const { choices, usage } of streamAnswer(this.#model, request, this.#signal)) {
      const { delta, finish_reason } = choices?.[0] ?? {};
      tokens = usage ?? tokens;
      finish = finish_reason ?? finish;
      const piece = (text ? delta?.content : delta?.content?.trimStart()) ?? "";
      text += piece;
      length += piece.length;
      onText(piece);
      for (const { index, id, function: part } of delta?.tool_calls ?? []) {
        const call = callsByIndex.get(index) ?? { id: id || `call_${randomHex()}`, name: "", arguments: "" };
        callsByIndex.set(index, call);
        call.name ||= part?.name?.slice(0, 256) ?? "";
        call.arguments += part?.arguments ?? "";
        length += part?.arguments?.length ?? 0;
      }
      if (length > MAX_TURN_LENGTH) throw wrongAnswer(`went on past ${MAX_TURN_LENGTH} characters`);
      if (callsByIndex.size > MAX_CALLS) throw wrongAnswer(`had more than ${MAX_CALLS} calls`);
    }
    const calls = [...callsByIndex.values()];
    if (!finish) throw wrongAnswer("broke off, or was not a stream of chat completions (TOOLYARD_LLM_BASE_URL)");
    if (length === 0 && calls.length === 0) throw wrongAnswer(`was empty (finish_reason "${finish}")`);
    this.tokens.prompt_tokens += tokens.prompt_tokens ?? 0;
    this.tokens.completion_tokens += tokens.completion_tokens ?? 0;
    const tool_calls = calls.map(({ id, name, arguments: json }) => ({
      id,
      type: "function" as const,
      // Servers parse the past's arguments, and would refuse the whole request over broken ones.
      function: { name, arguments: isJson(json) ? json : "{}" },
    }));
    this.#messages.push({ role: "assistant", content: text, ...(calls.length > 0 && { tool_calls }) });
    return { text, calls, isCutOff: finish === "length" };
  }
}

function wrongAnswer(fault: string): ToolyardError {
  return new ToolyardError("unavailable", `The model's answer ${fault}.`);
}
