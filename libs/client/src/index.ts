import { randomUUID } from "node:crypto";
import { setTimeout } from "node:timers/promises";
import type { Execution, ExecutionRequestInput } from "@toolyard/jobs";

export type { Execution, ExecutionRequestInput as JobRequest };

export class ToolyardApiError extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

const MAX_TRIES = 20;
const WAIT_SECONDS = 30;

/** Runs jobs over HTTP. It waits and tries again when told to; every job has an id, so none can run twice. */
export class Toolyard {
  readonly #url: string;
  readonly #key: string;

  constructor({ url = "http://127.0.0.1:5004", key }: { url?: string | undefined; key: string }) {
    this.#url = `${url}/v1`;
    this.#key = key;
  }

  async submit(job: ExecutionRequestInput, waitSeconds = 0): Promise<Execution> {
    return this.#json("POST", `/executions?wait=${waitSeconds}`, { ...job, id: job.id ?? `exec-${randomUUID()}` });
  }

  /** Submits a job and waits for its end. */
  async run(job: ExecutionRequestInput): Promise<Execution> {
    let execution = await this.submit(job, WAIT_SECONDS);
    while (!execution.finished_at) execution = await this.get(execution.id, WAIT_SECONDS);
    return execution;
  }

  get(id: string, waitSeconds = 0): Promise<Execution> {
    return this.#json("GET", `/executions/${encodeURIComponent(id)}?wait=${waitSeconds}`);
  }

  cancel(id: string): Promise<Execution> {
    return this.#json("POST", `/executions/${encodeURIComponent(id)}/cancel`);
  }

  async download(fileId: string): Promise<Uint8Array> {
    return (await this.#send("GET", `/files/${encodeURIComponent(fileId)}/content`)).bytes();
  }

  async #json(method: string, path: string, body?: object): Promise<Execution> {
    return (await (await this.#send(method, path, body)).json()) as Execution;
  }

  async #send(method: string, path: string, body?: object): Promise<Response> {
    const headers = { authorization: `Bearer ${this.#key}`, "content-type": "application/json" };
    for (let tries = 1; ; tries++) {
      const response = await fetch(this.#url + path, { method, headers, body: JSON.stringify(body) }).catch(
        (error: unknown) => {
          if (tries === MAX_TRIES) throw error;
        },
      );
      if (response?.ok) return response;
      if (response && (tries === MAX_TRIES || ![429, 503].includes(response.status))) {
        throw new ToolyardApiError(response.status, ((await response.json()) as { detail: string }).detail);
      }
      await response?.body?.cancel();
      await setTimeout(Number(response?.headers.get("retry-after") ?? 1) * 1000 * (0.5 + Math.random()));
    }
  }
}
