/**
 * Fills a file system under load and frees it again, then fills it and stops Toolyard.
 * It needs root: `npm run test:full-disk [-- another-checkout]`.
 */
import { deepEqual, equal, match, ok } from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { api, startStack, until } from "../support/index.ts";
import { loopDisk, UP } from "./loop-disk.ts";

const CALLERS = 6;
const MAX_JOBS = 5000;
/** Enough for every server to have failed, and to have been restarted in vain. */
const REFUSALS_WHILE_FULL = 60;

await using disk = await loopDisk("1500M");
const filler = join(disk.path, "filler");
const fill = () => spawnSync("dd", ["if=/dev/zero", `of=${filler}`, "bs=1M"]);
const stack = await startStack({ TOOLYARD_HOME: join(disk.path, "data"), TOOLYARD_PRELOAD: "none" }, UP);
const http = api(stack.adminKey, stack.urls.agent);

const accepted: string[] = [];
const refusals: string[] = [];
let isLoaded = true;
async function call() {
  const job = { blocks: [{ language: "sh", code: `echo done | tee f #${"x".repeat(50_000)}` }] };
  for (let sent = 0; isLoaded && sent < MAX_JOBS / CALLERS; sent++) {
    const { status, body } = await http.post("/v1/executions", job);
    if (status === 202) accepted.push(body.id);
    else refusals.push(`${status} ${body.detail}`);
    await setTimeout(status === 202 ? 200 : 1000);
  }
}
const callers = Array.from({ length: CALLERS }, call);

try {
  await until(() => accepted.length > 30);
  fill();
  await until(() => refusals.length >= REFUSALS_WHILE_FULL, { timeoutMs: 180_000 });
  deepEqual([...new Set(refusals.filter((it) => !/^503 .*disk.* full/.test(it)))], []);
  const health = await http.get("/health");
  equal(health.status, 503);
  match(health.body.detail, /disk.* full/);
  console.log(`full: ${refusals.length} refusals and /health name the disk`);

  rmSync(filler);
  const [freedAt, acceptedBefore] = [performance.now(), accepted.length];
  await until(() => accepted.length > acceptedBefore + 30, { timeoutMs: 120_000 });
  console.log(`freed: 30 more jobs accepted within ${Math.ceil((performance.now() - freedAt) / 1000)} s`);
  isLoaded = false;
  await Promise.all(callers);
  equal((await http.get("/health")).status, 200);
  for (const id of accepted) {
    const { status, output, error } = (await http.get(`/v1/executions/${id}?wait=120`)).body;
    deepEqual({ status, output, error }, { status: "succeeded", output: "done\n", error: null });
  }
  console.log(`all ${accepted.length} accepted jobs succeeded`);

  isLoaded = true;
  refusals.length = 0;
  for (let caller = 0; caller < CALLERS; caller++) call().catch(() => {});
  fill();
  await until(() => refusals.length > 0, { timeoutMs: 60_000 });
  const stoppingAt = performance.now();
  ok((await Promise.race([stack.stop(), setTimeout(200_000, "hung", { ref: false })])) !== "hung", "It does not stop.");
  console.log(`full again: stopped in ${Math.ceil((performance.now() - stoppingAt) / 1000)} s`);
  console.log("1 passed, 0 failed");
} finally {
  isLoaded = false;
  await stack.stop("SIGKILL");
}
