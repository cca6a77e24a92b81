/** The way that a job takes, from the gateway to a sandbox and the object store. */
import { type Api, dataOf, ToolyardApiError } from "@toolyard/client";
import { apiAt, connect, serverUrl } from "../client/connect.ts";
import type { CommonOptions } from "../commands/client-command.ts";
import { check, type Finding, skipped } from "./check.ts";

const TIMEOUT_MS = 15_000;
const JOB_WAIT_SECONDS = 20;
const JOB_CURE = "Mend any server that failed above, and see the log of `toolyard up` or of the executor.";

export async function checkApi(options: CommonOptions): Promise<Finding[]> {
  const gateway = await check("Gateway", () => askHealth(serverUrl(options)));
  if (gateway.status !== "ok") return [gateway, ...["Key", "Job"].map((name) => skipped(name, "needs the gateway"))];

  let canExecute = false;
  const key = await check("Key", async () => {
    const api = await connect(options, AbortSignal.timeout(TIMEOUT_MS));
    const { name, workspace, scopes } = await dataOf(api.GET("/v1/session"));
    canExecute = scopes.includes("execute");
    return `"${name}" of the workspace ${workspace}, with ${scopes.join(", ")}`;
  });
  if (!canExecute) return [gateway, key, skipped("Job", 'needs a key with the scope "execute"')];
  const api = await connect(options, AbortSignal.timeout(JOB_WAIT_SECONDS * 1000 + TIMEOUT_MS));
  return [gateway, key, await check("Job", () => tryJob(api), JOB_CURE)];
}

async function askHealth(url: URL): Promise<string> {
  await apiAt(url, undefined, AbortSignal.timeout(TIMEOUT_MS))
    .GET("/health")
    .catch((cause: unknown) => {
      if (!(cause instanceof ToolyardApiError)) throw cause;
      const cure =
        cause.status === 503
          ? "Start what is missing with `toolyard serve`, or undo a drain with `toolyard pools resume`."
          : "Check --url or TOOLYARD_URL.";
      throw new Error(`${cause.message}\n${cure}`, { cause });
    });
  return `ready at ${url.origin}`;
}

async function tryJob(api: Api): Promise<string> {
  const body = { label: "doctor", blocks: [{ language: "python", code: "open('proof.txt', 'w').write('ok')" }] };
  const job = await dataOf(api.POST("/v1/executions", { params: { query: { wait: JOB_WAIT_SECONDS } }, body }));
  const [file] = job.files;
  if (!file) throw new Error(`${job.id} is ${job.status}, and made no file. ${job.error?.message ?? job.output ?? ""}`);
  const params = { path: { id: file.id } };
  const content = await dataOf(api.GET("/v1/files/{id}/content", { params, parseAs: "text" }));
  await api.DELETE("/v1/files/{id}", { params });
  if (content !== "ok") throw new Error(`The file of ${job.id} came back changed.`);
  return `ran in the pool ${job.pool}, and its file came back`;
}
