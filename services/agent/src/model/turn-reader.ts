import { ToolyardError } from "@toolyard/errors";
import { isJson } from "@toolyard/exact-json";
import { randomHex } from "@toolyard/jobs";
import type { ModelChunk, ModelMessage } from "@toolyard/models";
import { KiB } from "@toolyard/settings";

/** Far more than models write in one turn, unless they are stuck. */
const MAX_TURN_LENGTH = 256 * KiB;
const MAX_CALLS = 32;
const [THINK, END_THINK] = ["<think>", "</think>"];

export interface FunctionCall {
  id: string;
  name: string;
  arguments: string;
  /** Some servers need this back. */
  extra_content?: unknown;
}

/** As servers really send it, which is looser than OpenAI's. */
interface Delta {
  content?: string | { type: string; text?: string }[] | null;
  refusal?: string | null;
  reasoning_content?: string | null;
  tool_calls?: {
    index?: number;
    id?: string;
    extra_content?: unknown;
    function?: { name?: string; arguments?: string | object };
  }[];
}

export function wrongAnswer(fault: string): ToolyardError {
  return new ToolyardError("unavailable", `The model's answer ${fault}.`);
}

/** Puts one turn together from its chunks. */
export class TurnReader {
  readonly calls: FunctionCall[] = [];
  /** Without what the model has thought aloud, which is neither run nor shown. */
  text = "";
  finish: string | undefined;
  tokens: { prompt_tokens?: number; completion_tokens?: number } = {};
  readonly #callsByIndex = new Map<number | undefined, FunctionCall>();
  #opening = "";
  #reasoning = "";
  #length = 0;

  /** Gives what the chunk adds to the text. */
  read({ choices, usage }: ModelChunk): string {
    const delta: Delta = choices?.[0]?.delta ?? {};
    this.tokens = usage ?? this.tokens;
    this.finish = choices?.[0]?.finish_reason ?? this.finish;
    this.#reasoning += delta.reasoning_content ?? "";
    for (const part of delta.tool_calls ?? []) this.#readCall(part);
    const { content, refusal } = delta;
    const written = Array.isArray(content)
      ? content.map(({ text }) => text ?? "").join("")
      : (content ?? refusal ?? "");
    this.#length += written.length;
    if (this.#length + this.#reasoning.length > MAX_TURN_LENGTH)
      throw wrongAnswer(`went on past ${MAX_TURN_LENGTH} characters`);
    const piece = this.text ? written : this.#pastThinking(written);
    this.text += piece;
    return piece;
  }

  get message(): ModelMessage {
    const tool_calls = this.calls.map(({ id, name, arguments: json, extra_content }) => ({
      id,
      type: "function" as const,
      // Servers parse the past's arguments, and would refuse the whole request over broken ones.
      function: { name, arguments: isJson(json) ? json : "{}" },
      extra_content,
    }));
    const ofCalls = tool_calls.length > 0 && { tool_calls, reasoning_content: this.#reasoning || undefined };
    return { role: "assistant", content: this.text, ...ofCalls };
  }

  #pastThinking(written: string): string {
    const before = this.#opening.length;
    this.#opening = (this.#opening + written).trimStart();
    if (!this.#opening.startsWith(THINK)) return THINK.startsWith(this.#opening) ? "" : this.#opening;
    const end = this.#opening.indexOf(END_THINK, before - END_THINK.length);
    if (end < 0) return "";
    this.#opening = this.#opening.slice(end + END_THINK.length).trimStart();
    return this.#opening;
  }

  #readCall({ index, id, extra_content, function: part }: NonNullable<Delta["tool_calls"]>[number]): void {
    let call = this.#callsByIndex.get(index);
    if (!call || (id && part?.name && id !== call.id)) {
      call = { id: id || `call_${randomHex()}`, name: "", arguments: "" };
      this.#callsByIndex.set(index, call);
      if (this.calls.push(call) > MAX_CALLS) throw wrongAnswer(`had more than ${MAX_CALLS} calls`);
    }
    const json = (part?.arguments instanceof Object ? JSON.stringify(part.arguments) : part?.arguments) ?? "";
    call.name ||= part?.name?.slice(0, 256) ?? "";
    call.extra_content ??= extra_content;
    call.arguments += json;
    this.#length += json.length;
  }
}
