import { type Stack, startStack, temporaryFolder } from "../../tests/support/stack.ts";
import { timed } from "../measure.ts";
import { figure, printFigures } from "../report/table.ts";
import { toolServer } from "../server.ts";
import { memoryMiB, processTree, untilQuiet } from "../usage.ts";
import { PANDAS } from "../workloads/libraries.ts";
import { ONE_LINE } from "../workloads/standard-library.ts";
import { invokeAddTax, publishAddTax } from "../workloads/typed-tool.ts";
import { checked } from "../workloads/workload.ts";

export interface Start {
  name: string;
  startUpMs: number;
  firstCallMs: number;
  /** Once its templates are made. */
  memoryMiB: number;
}

/** Starts on one data folder again and again. Each call has a start to itself, and comes as soon as /health answers. */
export async function measureRestarts(): Promise<Start[]> {
  await using home = await temporaryFolder();
  let toolId = "";
  const oneLine = (stack: Stack): Promise<void> => checked(toolServer(stack).run, [ONE_LINE])();
  const firstCalls: Record<string, (stack: Stack) => Promise<void>> = {
    "empty data folder, one line": oneLine,
    "restart, one line": oneLine,
    "restart, pandas": (stack) => checked(toolServer(stack).run, [PANDAS])(),
    "restart, typed tool": (stack) => invokeAddTax(stack, toolId),
  };
  const rows: Start[] = [];
  for (const [name, call] of Object.entries(firstCalls)) {
    const start = performance.now();
    await using stack = await startStack({ TOOLYARD_HOME: home.path });
    const startUpMs = performance.now() - start;
    const firstCallMs = await timed(() => call(stack));
    await untilQuiet(stack.pid);
    rows.push({ name, startUpMs, firstCallMs, memoryMiB: memoryMiB(processTree(stack.pid)) });
    toolId ||= await publishAddTax(stack);
  }
  printFigures("restart and start-up: one sample each", rows, {
    "Start-up ms": (row) => figure(row.startUpMs),
    "First call ms": (row) => figure(row.firstCallMs),
    "Stack MiB": (row) => figure(row.memoryMiB),
  });
  return rows;
}
