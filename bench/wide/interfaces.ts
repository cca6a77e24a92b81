import { startStack } from "../../tests/support/stack.ts";
import { type Contender, compareLatencies, type LatencyRow } from "../measure.ts";
import type { Pace } from "../pace.ts";
import { printLatencies } from "../report/table.ts";
import { fenced, outputOf, toolServer } from "../server.ts";
import { untilQuiet } from "../usage.ts";
import { ONE_LINE } from "../workloads/standard-library.ts";
import { checked } from "../workloads/workload.ts";
import { type Connect, executions, grpc, mcp, nats, streaming } from "./clients.ts";

const WAYS_IN: Record<string, Connect> = {
  HTTP: (stack) => toolServer(stack).run,
  "HTTP, streaming": streaming,
  "/v1/executions": executions,
  gRPC: grpc,
  NATS: nats,
  MCP: mcp,
};

const OTHER_LANGUAGES = { sh: "echo $((6 * 7))", javascript: "console.log(6 * 7)" };

/** The one-line program through each interface, and in the other languages over HTTP. */
export async function measureInterfaces(pace: Pace): Promise<LatencyRow[]> {
  await using resources = new AsyncDisposableStack();
  const stack = resources.use(await startStack());
  const contenders: Contender[] = [];
  for (const [name, connect] of Object.entries(WAYS_IN)) {
    contenders.push({ name, call: checked(await connect(stack, resources), [ONE_LINE]) });
  }
  for (const [language, code] of Object.entries(OTHER_LANGUAGES)) {
    const call = checked((block) => outputOf(stack, fenced(block, language)), [{ ...ONE_LINE, code }]);
    contenders.push({ name: `HTTP, ${language}`, call });
  }
  await untilQuiet(stack.pid);
  const rows = await compareLatencies(contenders, { ...pace, warmUpMs: 2 * pace.warmUpMs });
  printLatencies("interfaces: one line, with the client's own time", rows);
  return rows;
}
