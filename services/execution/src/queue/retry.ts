/** The one place that decides whether a job that did not run to its end is tried again. */
import { httpStatusByCode, ToolyardError } from "@toolyard/errors";
import { MalformedJob } from "./read-job.ts";

/** With this, five attempts outlast a restart of the store or the registry. */
const LONGEST_DELAY_MS = 60_000;

/** Why an attempt gave no result. */
export type Failure =
  | { kind: "error"; error: unknown }
  | { kind: "handed_back" }
  | { kind: "out_of_attempts"; maxAttempts: number }
  | { kind: "killed_its_executor" }
  | { kind: "changed_its_container" }
  | { kind: "used_the_network" };

/** The job goes back to the queue. It has a cause if something went wrong. */
export interface Retry {
  kind: "retry";
  delayMs: number;
  cause?: unknown;
}

/** The job ends with an error. A dead letter keeps its message, for the operator. */
export interface GiveUp {
  kind: "give_up";
  status: "failed" | "lost";
  error: ToolyardError;
  isDeadLetter: boolean;
}

export const RETRY_AT_ONCE: Retry = { kind: "retry", delayMs: 0 };

export function decideRetry(failure: Failure, attempt: number): Retry | GiveUp {
  switch (failure.kind) {
    case "error": {
      const { error } = failure;
      if (!isCallersFault(error)) return retryLater(error, attempt);
      return { kind: "give_up", status: "failed", error, isDeadLetter: error instanceof MalformedJob };
    }
    case "handed_back":
      return RETRY_AT_ONCE;
    case "out_of_attempts":
      return lost(`The job was started ${failure.maxAttempts} times, and no executor could finish it.`);
    case "killed_its_executor":
      return lost("Executors died three times while they ran this job, so it is not started again.");
    case "changed_its_container":
      return lost("The job's executor was lost after its container had taken its changes.");
    case "used_the_network":
      return lost("The job's executor was lost after it had used the network, and it is not marked safe_to_repeat.");
  }
}

export function retryLater(cause: unknown, attempt: number): Retry {
  return { kind: "retry", delayMs: Math.min(250 * 4 ** attempt, LONGEST_DELAY_MS), cause };
}

export function isCallersFault(error: unknown): error is ToolyardError {
  return error instanceof ToolyardError && httpStatusByCode[error.code] < 500;
}

function lost(message: string): GiveUp {
  return { kind: "give_up", status: "lost", error: new ToolyardError("unavailable", message), isDeadLetter: true };
}
