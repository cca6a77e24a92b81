import { ToolyardError } from "@toolyard/errors";
import { type SettingsOf, secondsSetting } from "@toolyard/settings";
import OpenAI, { APIConnectionError, APIConnectionTimeoutError, APIError } from "openai";
import { z } from "zod";

export const modelSettings = {
  TOOLYARD_LLM_BASE_URL: z
    .url()
    .optional()
    .describe("An OpenAI-compatible model server, such as http://127.0.0.1:8080/v1"),
  TOOLYARD_LLM_API_KEY: z.string().optional().describe("The model server's key"),
  TOOLYARD_LLM_MODEL: z.string().default("default").describe("The model to ask for"),
  TOOLYARD_LLM_TIMEOUT_SECONDS: secondsSetting(120, "How long the model server may take to answer"),
};

const NO_KEY = "none";

export interface Model {
  client: OpenAI;
  name: string;
}

/** Undefined if no model server is set. OPENAI_* variables are never used, so no other account's key can leave. */
export function connectToModel(settings: SettingsOf<typeof modelSettings>): Model | undefined {
  if (!settings.TOOLYARD_LLM_BASE_URL) return undefined;
  const client = new OpenAI({
    baseURL: settings.TOOLYARD_LLM_BASE_URL,
    apiKey: settings.TOOLYARD_LLM_API_KEY ?? NO_KEY,
    organization: null,
    project: null,
    timeout: settings.TOOLYARD_LLM_TIMEOUT_SECONDS * 1000,
    maxRetries: 1,
    logLevel: "off",
  });
  return { client, name: settings.TOOLYARD_LLM_MODEL };
}

export type ModelChunk = Partial<OpenAI.ChatCompletionChunk>;
export type ModelMessage = OpenAI.ChatCompletionMessageParam;

/** The model's answer in chunks. Silence is timed here: the client's own timeout ends with the headers, and is retried. */
export async function* streamAnswer(
  { client, name }: Model,
  request: Pick<OpenAI.ChatCompletionCreateParams, "messages" | "tools">,
  signal: AbortSignal,
): AsyncGenerator<ModelChunk> {
  const silence = new AbortController();
  using timer = setTimeout(() => silence.abort(new APIConnectionTimeoutError()), client.timeout);
  try {
    const body = { ...request, model: name, stream: true, stream_options: { include_usage: true } } as const;
    const chunks = await client.chat.completions.create(body, { signal: AbortSignal.any([signal, silence.signal]) });
    timer.refresh();
    for await (const chunk of chunks) {
      timer.refresh();
      yield chunk;
    }
    silence.signal.throwIfAborted();
  } catch (error) {
    signal.throwIfAborted();
    const explained = explainModelError(silence.signal.reason ?? error, client);
    if (explained instanceof ToolyardError) throw explained;
    throw new ToolyardError("unavailable", `The model server's answer could not be read: ${(error as Error).message}`);
  }
  signal.throwIfAborted();
}

/** Says what went wrong with a call of the model, and which setting to look at. */
export function explainModelError(cause: unknown, { apiKey }: OpenAI): unknown {
  if (cause instanceof APIConnectionTimeoutError) {
    return new ToolyardError(
      "deadline_exceeded",
      "The model server did not answer in time (TOOLYARD_LLM_TIMEOUT_SECONDS).",
    );
  }
  if (cause instanceof APIConnectionError) {
    return new ToolyardError("unavailable", "The model server cannot be reached (TOOLYARD_LLM_BASE_URL).", { cause });
  }
  if (!(cause instanceof APIError)) return cause;
  if (cause.status === 429)
    return new ToolyardError("rate_limited", "The model server is rate-limiting.", { retryAfterSeconds: 5 });
  if (cause.status === 401 || cause.status === 403) {
    return new ToolyardError("unavailable", "The model server refused its key (TOOLYARD_LLM_API_KEY).");
  }
  // The server may quote the request's key, and this goes to whoever chats.
  const said = (apiKey && apiKey !== NO_KEY ? cause.message.replaceAll(apiKey, "***") : cause.message).slice(0, 300);
  if (cause.status === 404) {
    const cure = "Check the agent's model, TOOLYARD_LLM_MODEL and TOOLYARD_LLM_BASE_URL";
    return new ToolyardError("unavailable", `The model was not found. ${cure}. (${said})`);
  }
  // Most often the conversation is too long for the model, which sending it again does not mend.
  const code = [400, 413, 422].includes(cause.status) ? "invalid_request" : "unavailable";
  return new ToolyardError(code, `The model server failed: ${said}`);
}
