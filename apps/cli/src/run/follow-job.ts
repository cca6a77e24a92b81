import { type Api, dataOf, type Execution, eventsOf, type JobRequest } from "@toolyard/client";
import { note } from "../client/terminal.ts";
import { onInterrupt, quit } from "./interrupt.ts";

type JobEvent = { type: "started" } | { type: "output"; text: string } | { type: "completed"; execution: Execution };

const QUEUE_NOTE_MS = 2000;
const CANCEL_TIMEOUT_MS = 30_000;

/** Runs a job to its end, and passes its output on as it comes. Ctrl-C or a closed stdout cancels it. */
export async function followJob(api: Api, job: JobRequest, onOutput: (text: string) => void): Promise<Execution> {
  const id = `exec-${crypto.randomUUID()}`;
  const params = { path: { id } };
  const submitted = dataOf(api.POST("/v1/executions", { body: { ...job, id } }));
  let deadline: NodeJS.Timeout | undefined;
  const giveUp = (): void => quit(`${id} may still be running. Try \`toolyard executions cancel ${id}\`.`);
  const cancel = (why: string): void => {
    if (deadline) return;
    note(`Cancelling ${id}${why}...`);
    deadline = setTimeout(giveUp, CANCEL_TIMEOUT_MS);
    // A job that is still on its way cannot be cancelled yet.
    submitted
      .then(() => api.POST("/v1/executions/{id}/cancel", { params }))
      .catch((error: Error) => note(`toolyard: ${error.message}`));
  };
  using _following = onInterrupt(() => (deadline ? giveUp() : cancel("")));
  const onClosedOutput = (): void => cancel(", since nothing reads its output");
  process.stdout.on("error", onClosedOutput);
  using ended = new DisposableStack();
  ended.defer(() => {
    process.stdout.off("error", onClosedOutput);
    clearTimeout(deadline);
  });

  const { pool } = await submitted;
  using queueNote = setTimeout(() => note(`Waiting for an executor of the pool ${pool}...`), QUEUE_NOTE_MS);
  let reason = "";
  try {
    for await (const event of eventsOf<JobEvent>(
      api.GET("/v1/executions/{id}/events", { params, parseAs: "stream" }),
    )) {
      clearTimeout(queueNote);
      if (event.type === "output") onOutput(event.text);
      if (event.type === "completed") return event.execution;
    }
  } catch (error) {
    reason = ` (${(error as Error).message})`;
  }
  throw new Error(`Lost touch with the job${reason}. It may still run: see \`toolyard executions show ${id}\`.`);
}
