import { setTimeout as sleep } from "node:timers/promises";
import type { ToolyardError } from "@toolyard/errors";
import type { Bus } from "@toolyard/jobs";
import type { Containers, Turn } from "../containers/containers.ts";
import { handOver } from "./handover.ts";
import type { QueuedJob } from "./queued-job.ts";
import { isCallersFault } from "./retry.ts";

const HANDOVER_RETRY_MS = 250;

/** How a job's wait for its container ended. */
export type TurnOutcome =
  | { kind: "granted"; turn: Turn }
  | { kind: "refused"; error: ToolyardError }
  | { kind: "handed_over" }
  | { kind: "stopped" };

/** Waits for the job's turn here, or gives the job to its container's holder. A dead holder's lease must first end. */
export async function awaitTurn(
  { containers, bus }: { containers: Containers; bus: Bus },
  { origin, message }: QueuedJob,
  containerId: string,
  signal: AbortSignal,
): Promise<TurnOutcome> {
  try {
    for (; ; await sleep(HANDOVER_RETRY_MS)) {
      const answer = await containers.takeTurn({ origin, containerId, sequence: message.seq }, signal);
      if (answer.kind !== "held_elsewhere") return answer;
      if (await handOver(bus, answer.holder, message)) return { kind: "handed_over" };
    }
  } catch (error) {
    if (isCallersFault(error)) return { kind: "refused", error };
    throw error;
  }
}
