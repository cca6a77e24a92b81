/** The public API, for Node and for browsers. `npm run generate` writes its types from /openapi.json. */
import { EventSourceParserStream } from "eventsource-parser/stream";
import createClient, { type Client, type ClientOptions } from "openapi-fetch";
import type { operations, paths } from "./generated/api.ts";

export type { paths };
export type Api = Client<paths>;

type Json<Part> = Part extends { content: { "application/json": infer Body } } ? Body : never;
type Responses<Name extends keyof operations> = operations[Name]["responses"];

/** What an operation answers with, and takes. */
export type Answer<Name extends keyof operations> = Json<Responses<Name>[keyof Responses<Name> & (200 | 201 | 202)]>;
export type Body<Name extends keyof operations> = Json<NonNullable<operations[Name]["requestBody"]>>;
type ErrorBody = Json<Responses<"getHealth">["default"]>;

export const DEFAULT_URL = "http://127.0.0.1:5004";

export class ToolyardApiError extends Error {
  readonly status: number;
  /** The field at fault, each bad field, and a failed build's log. */
  readonly details: Partial<ErrorBody["error"]>;

  constructor(status: number, { detail, error }: Partial<ErrorBody>) {
    super(detail ?? `The server answered with HTTP ${status}.`);
    this.status = status;
    this.details = error ?? {};
  }
}

/** Any answer but a success is thrown as a ToolyardApiError. */
export function createApi({ key, ...options }: ClientOptions & { key?: string }): Api {
  const api = createClient<paths>({ ...options, headers: key ? { authorization: `Bearer ${key}` } : options.headers });
  api.use({
    async onResponse({ response }) {
      // A proxy's own errors are not JSON.
      if (!response.ok)
        throw new ToolyardApiError(response.status, (await response.json().catch(() => ({}))) as ErrorBody);
    },
  });
  return api;
}

/** The body of a call's answer. */
export async function dataOf<Data>(call: Promise<{ data?: Data }>): Promise<Data> {
  return (await call).data as Data;
}

/** The options of a call that sends a form. */
export function asForm(fields: Record<string, Blob | string | number | boolean | undefined>): {
  body: never;
  bodySerializer: () => FormData;
} {
  const form = new FormData();
  for (const [name, value] of Object.entries(fields))
    if (value !== undefined) form.set(name, value instanceof Blob ? value : String(value));
  return { body: {} as never, bodySerializer: () => form };
}

/** The server-sent events of a call made with `parseAs: "stream"`. An error among them is thrown. */
export async function* eventsOf<Event>(call: Promise<{ response: Response }>): AsyncGenerator<Event> {
  const { body, status } = (await call).response;
  for await (const { data } of body?.pipeThrough(new TextDecoderStream()).pipeThrough(new EventSourceParserStream()) ??
    []) {
    if (data === "[DONE]") return;
    const event = JSON.parse(data);
    if (event.detail && event.error) throw new ToolyardApiError(status, event);
    yield event;
  }
}

export type BuildEvent = { text: string } | { tool: Answer<"getTool"> };

/** Builds a typed tool's draft, and passes its log on as it is written. */
export async function buildTool(api: Api, id: string, onLog: (text: string) => void): Promise<Answer<"getTool">> {
  const call = api.POST("/v1/agents/tools/{id}/introspect", {
    params: { path: { id }, query: { stream: "true" } },
    parseAs: "stream",
  });
  for await (const event of eventsOf<BuildEvent>(call)) {
    if ("tool" in event) return event.tool;
    onLog(event.text);
  }
  throw new Error("The connection broke before the build had ended.");
}
