import assert from "node:assert/strict";
import { postJson } from "../http.ts";
import { type Contender, compareLatencies, type LatencyRow } from "../measure.ts";
import { KERNEL } from "../peers/catalogue.ts";
import { printLatencies } from "../report/table.ts";
import { type Server, TOOLYARD } from "../server.ts";
import { ONE_LINE } from "../workloads/standard-library.ts";
import { type Bench, serverNamed } from "./bench.ts";

export interface Containers {
  warmCall: LatencyRow[];
  firstLine: LatencyRow[];
}

/** Its answer is right only if the variable has outlived every earlier call. */
function counter({ name, run, failure }: Server, fields?: object): Contender {
  let calls = 0;
  async function call(): Promise<void> {
    const code = calls++ ? "calls += 1" : "calls = 1";
    assert.equal(await run(`${code}\nprint(calls)`, fields), `${calls}\n`);
  }
  return { name, failure, call };
}

/** A container beside a Jupyter kernel: a call into a warm one, and a new one's first line. */
export async function containers(bench: Bench): Promise<Containers> {
  const { urls, adminKey } = bench.stack;
  const [toolyard, kernel] = [serverNamed(bench, TOOLYARD), serverNamed(bench, KERNEL)];
  const pace = { ...bench.pace, latencyMs: bench.pace.latencyMs / 2 };
  const url = `${urls.tool}/v1/containers`;
  let container = "";
  async function create(): Promise<void> {
    container = (await postJson<{ id: string }>(url, adminKey, { name: "bench" })).id;
  }
  async function remove(): Promise<void> {
    const headers = { authorization: `Bearer ${adminKey}` };
    const response = await fetch(`${url}/${container}`, { method: "DELETE", headers });
    assert.ok(response.ok, await response.text());
  }
  const firstLineOn = async ({ run }: Server, fields: object): Promise<void> =>
    assert.equal(await run(ONE_LINE.code, fields), ONE_LINE.expected);

  await create();
  const warmCall = await compareLatencies([counter(toolyard, { container }), counter(kernel)], pace);
  await remove();
  printLatencies("containers: a call into a warm one", warmCall);

  const newContainer = {
    ...toolyard,
    call: () => create().then(() => firstLineOn(toolyard, { container })),
    tidy: remove,
  };
  const newKernel = {
    ...kernel,
    call: () => firstLineOn(kernel, { kernel: "start" }),
    tidy: async () => void (await kernel.run("", { kernel: "stop" })),
  };
  const firstLine = await compareLatencies([newContainer, newKernel], pace);
  printLatencies("containers: making one and running its first line", firstLine);
  return { warmCall, firstLine };
}
