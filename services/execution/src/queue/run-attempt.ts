import { addAbortListener } from "node:events";
import type { Bus, Job, JobResult, Results } from "@toolyard/jobs";
import type { Turn } from "../containers/containers.ts";
import type { ProducedFiles } from "../files/produced-files.ts";
import { type Dependencies, outputLimit, type StopReason, sandboxLimits, stopReason } from "../jobs/attempt.ts";
import { newBudget } from "../jobs/budget.ts";
import { runJob } from "../jobs/run-job.ts";
import { JobNetwork } from "../network/access.ts";
import type { PlatformAddresses } from "../network/platform.ts";
import { Transcription } from "../output/transcription.ts";
import { claimNetwork, hasUsedNetwork } from "./claims.ts";
import { ProgressEvents } from "./progress-events.ts";
import type { QueuedJob } from "./queued-job.ts";
import { resultOf } from "./result.ts";
import type { Failure } from "./retry.ts";

export interface AttemptDependencies extends Dependencies {
  bus: Bus;
  results: Results;
  platform: PlatformAddresses;
}

interface AttemptOptions {
  /** The job's turn in its container, if it has one. */
  turn: Turn | undefined;
  stop: AbortController;
  produced: ProducedFiles;
  /** Holds the sandbox until the result has been sent. */
  resources: DisposableStack;
}

export type AttemptEnd = { kind: "finished"; result: JobResult } | Failure;

/** Runs an admitted job, unless an earlier attempt has done something that must not be done twice. */
export async function runAttempt(
  dependencies: AttemptDependencies,
  queued: QueuedJob,
  job: Job,
  { turn, stop, produced, resources }: AttemptOptions,
): Promise<AttemptEnd> {
  const { bus, results, platform, settings } = dependencies;
  const { origin } = queued;
  const { signal } = stop;
  const container = turn?.container;
  using _onDeletion =
    turn && addAbortListener(turn.deleted, () => stop.abort("container_deleted" satisfies StopReason));
  // This is asked of a first attempt too, since attempts count from 1 again after a power cut.
  if (container?.files.unreportedJobs.has(job.id)) return { kind: "changed_its_container" };
  if (await hasUsedNetwork(results, queued, job)) return { kind: "used_the_network" };

  const network = new JobNetwork(platform, async () => {
    if (await claimNetwork(results, queued, job)) return;
    stop.abort("handed_back" satisfies StopReason);
    throw new Error("another attempt at the job has used the network");
  });
  const startedAt = Date.now();
  using events = new ProgressEvents(bus, origin, job.id, queued.attempt);
  const onOutput = (text: string): unknown => job.stream_output && events.addOutput(text);
  const output = new Transcription(outputLimit(settings, job), job, onOutput);
  const attempt = {
    origin,
    output,
    network,
    container,
    produced,
    budget: newBudget(settings),
    limits: sandboxLimits(settings, job, container),
    startedAt: performance.now(),
    signal,
    resources,
  };

  // A job that does not finish may run again, and must not find in its container what it has half done.
  const blocksBefore = container?.blocksRun;
  using unlessFinished = new DisposableStack();
  unlessFinished.defer(() => container?.blocksRun !== blocksBefore && container?.reset());
  const outcome = await runJob(dependencies, attempt, job);
  if (outcome.status === "cancelled" && stopReason(signal) === "handed_back") return { kind: "handed_back" };
  const result = {
    ...resultOf(queued, job, outcome, { startedAt, written: output.finish() }),
    refusals: network.refusals.length > 0 ? network.refusals : undefined,
    container: container && { id: container.id, variables_lost: container.variablesLost },
  };
  unlessFinished.move();
  return { kind: "finished", result };
}
