import { type Answer, type Api, type Body, createApi, DEFAULT_URL, dataOf } from "./api.ts";

export type Execution = Answer<"getExecution">;
export type JobRequest = Body<"createExecution">;

const MAX_TRIES = 20;
const WAIT_SECONDS = 30;

/** Runs jobs over HTTP. It waits and tries again when told to; every job has an id, so none can run twice. */
export class Toolyard {
  readonly #api: Api;

  constructor({ url = DEFAULT_URL, key }: { url?: string | undefined; key: string }) {
    this.#api = createApi({ baseUrl: url, key, fetch: fetchWithRetries });
  }

  submit(job: JobRequest, wait = 0): Promise<Execution> {
    const body = { ...job, id: job.id ?? `exec-${crypto.randomUUID()}` };
    return dataOf(this.#api.POST("/v1/executions", { params: { query: { wait } }, body }));
  }

  /** Submits a job and waits for its end. */
  async run(job: JobRequest): Promise<Execution> {
    let execution = await this.submit(job, WAIT_SECONDS);
    while (!execution.finished_at) execution = await this.get(execution.id, WAIT_SECONDS);
    return execution;
  }

  get(id: string, wait = 0): Promise<Execution> {
    return dataOf(this.#api.GET("/v1/executions/{id}", { params: { path: { id }, query: { wait } } }));
  }

  cancel(id: string): Promise<Execution> {
    return dataOf(this.#api.POST("/v1/executions/{id}/cancel", { params: { path: { id } } }));
  }

  async download(id: string): Promise<Uint8Array> {
    return new Uint8Array(
      await dataOf(this.#api.GET("/v1/files/{id}/content", { params: { path: { id } }, parseAs: "arrayBuffer" })),
    );
  }
}

async function fetchWithRetries(request: Request): Promise<Response> {
  for (let tries = 1; ; tries++) {
    const response = await fetch(request.clone()).catch((error: unknown) => {
      if (tries === MAX_TRIES) throw error;
    });
    if (response && (tries === MAX_TRIES || ![429, 503].includes(response.status))) return response;
    await response?.body?.cancel();
    const pauseMs = Number(response?.headers.get("retry-after") ?? 1) * 1000 * (0.5 + Math.random());
    await new Promise((resolve) => setTimeout(resolve, pauseMs));
  }
}
