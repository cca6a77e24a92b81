/** The `toolyard` command as a user starts it: through its launcher, and in a new process for each call. */
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { ROOT } from "../../scripts/set-up/launch.js";
import { type Stack, startStack } from "../../tests/support/stack.ts";
import { type Contender, compareLatencies, type LatencyRow } from "../measure.ts";
import type { Pace } from "../pace.ts";
import { printLatencies } from "../report/table.ts";
import { untilQuiet } from "../usage.ts";
import { ONE_LINE } from "../workloads/standard-library.ts";
import { ARGUMENTS, EXPECTED, publishAddTax } from "../workloads/typed-tool.ts";
import { checked } from "../workloads/workload.ts";

const LAUNCHER = join(ROOT, "scripts/toolyard.js");

/** Gives stdout, and throws unless the exit code is 0. */
async function node({ urls, adminKey }: Stack, args: string[], stdin?: string): Promise<string> {
  const { PATH, HOME, TOOLYARD_CACHE } = process.env;
  const env = { PATH, HOME, TOOLYARD_CACHE, TOOLYARD_URL: urls.agent, TOOLYARD_KEY: adminKey };
  const running = promisify(execFile)(process.execPath, args, { env, maxBuffer: Number.POSITIVE_INFINITY });
  running.child.stdin?.end(stdin);
  return (await running).stdout;
}

export function toolyardRun(stack: Stack, code: string, options: string[] = []): Promise<string> {
  return node(stack, [LAUNCHER, "run", "-", ...options], code);
}

export async function measureCommandLine(pace: Pace): Promise<LatencyRow[]> {
  await using stack = await startStack();
  await publishAddTax(stack);
  const callTool = [LAUNCHER, "tools", "call", "add_tax", "--input", JSON.stringify(ARGUMENTS)];
  const contenders: Contender[] = [
    { name: "Node alone", call: async () => assert.equal(await node(stack, ["--eval", "console.log(6 * 7)"]), "42\n") },
    { name: "--help", call: async () => assert.match(await node(stack, [LAUNCHER, "--help"]), /^Usage: toolyard/) },
    { name: "run, one line", call: checked((code) => toolyardRun(stack, code), [ONE_LINE]) },
    { name: "tools call", call: async () => assert.deepEqual(JSON.parse(await node(stack, callTool)), EXPECTED) },
  ];
  await untilQuiet(stack.pid);
  const rows = await compareLatencies(contenders, pace);
  printLatencies("command line: from the start of its process to the end", rows);
  return rows;
}
