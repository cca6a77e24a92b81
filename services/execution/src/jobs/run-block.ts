import type { BlockResult } from "@toolyard/jobs";
import { toolGrant } from "../network/grants.ts";
import type { FileLimits, Sandbox } from "../sandbox/sandbox.ts";
import type { GeneralTool } from "../tools/general.ts";
import { noteWithheldSecrets } from "../tools/task.ts";
import type { Attempt, RunContext } from "./attempt.ts";
import { blockResult, judge, type TimeLimit, timeoutVerdict, unwritableVerdict, type Verdict } from "./endings.ts";
import type { RunStep } from "./plan.ts";
import type { Shown } from "./shown.ts";

interface Circumstances {
  sandbox: Sandbox;
  tool: GeneralTool | undefined;
  shown: Shown;
  jobStartedAt: number;
  /** For the last block: what to ask for right behind it. */
  thenCollect: FileLimits | undefined;
}

export async function runBlock(
  { settings, poolGrant }: RunContext,
  { job, output, signal, network, container }: Attempt,
  step: RunStep,
  { sandbox, tool, shown, jobStartedAt, thenCollect }: Circumstances,
): Promise<Verdict & { result?: BlockResult }> {
  const startedAt = performance.now();
  const leftMs = job.total_timeout_seconds * 1000 - (startedAt - jobStartedAt);
  const time: TimeLimit =
    leftMs < job.timeout_seconds * 1000
      ? { kind: "total_timeout", seconds: job.total_timeout_seconds }
      : { kind: "timeout", seconds: job.timeout_seconds };
  if (leftMs <= 0) return timeoutVerdict(time);

  if (tool) noteWithheldSecrets(tool, output);
  const grant = container?.grant ?? poolGrant;
  const running = sandbox.run({
    program: step.language.program,
    options: step.language.options,
    script: step.file.path.startsWith("-") ? `./${step.file.path}` : step.file.path,
    // Files in the working folder may come from anyone, so they must not hide a tool's code or libraries.
    searchPath: tool?.roots ?? [step.importFolder],
    lastPath: tool ? [step.importFolder] : [],
    variables: tool ? { ...tool.variables, PYTHONPATH: tool.roots.join(":") } : grant.variables,
    network: network.accessFor(tool ? toolGrant(tool) : grant, output),
    isInContainer: !!container && !tool,
    stdin: step.stdin ?? job.stdin,
    timeoutMs: Math.min(leftMs, job.timeout_seconds * 1000),
    signal,
    separatesStreams: job.separate_streams,
    onOutput: (bytes, isStderr) => output.write(bytes, isStderr),
    onShown: (bytes) => shown.add(bytes),
  });
  if (thenCollect) sandbox.askForFiles(thenCollect);
  const ending = await running;
  if (ending.kind === "unwritable") return unwritableVerdict(ending);
  const verdict = judge(ending, time, settings, container?.memoryBytes ?? job.limits?.memory_bytes);
  return { ...verdict, result: blockResult(ending, verdict, startedAt, output) };
}
