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

export interface Model {
  client: OpenAI;
  name: string;
}

/** Undefined if no model server is set. OPENAI_* variables are never used, so no other account's key can leave. */
export function connectToModel(settings: SettingsOf<typeof modelSettings>): Model | undefined {
  if (!settings.TOOLYARD_LLM_BASE_URL) return undefined;
  const client = new OpenAI({
    baseURL: settings.TOOLYARD_LLM_BASE_URL,
    apiKey: settings.TOOLYARD_LLM_API_KEY ?? "none",
    organization: null,
    project: null,
    timeout: settings.TOOLYARD_LLM_TIMEOUT_SECONDS * 1000,
    maxRetries: 1,
    logLevel: "off",
  });
  return { client, name: settings.TOOLYARD_LLM_MODEL };
}

/** Says what went wrong with a call of the model, and which setting to look at. */
export function explainModelError(cause: unknown): unknown {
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
  return new ToolyardError("unavailable", `The model server failed: ${cause.message.slice(0, 300)}`);
}
