import { type Api, dataOf, type Execution, eventsOf, type JobRequest } from "@toolyard/client";
import { note } from "../client/terminal.ts";
import { STOP_SIGNALS } from "../lifecycle.ts";
import { CANCELLED_EXIT_CODE } from "./conventions.ts";

type JobEvent = { type: "started" } | { type: "output"; text: string } | { type: "completed"; execution: Execution };

const QUEUE_NOTE_MS = 2000;
const CANCEL_PATIENCE_MS = 10_000;

/** Runs a job to its end, and passes its output on as it comes. Ctrl-C or a closed stdout cancels it. */
export async function followJob(api: Api, job: JobRequest, onOutput: (text: string) => void): Promise<Execution> {
  const id = `exec-${crypto.randomUUID()}`;
  const params = { path: { id } };
  const submitted = dataOf(api.POST("/v1/executions", { body: { ...job, id } }));
  using _listening = onInterrupt(async () => {
    note(`Cancelling ${id}...`);
    setTimeout(() => {
      note(`toolyard: ${id} may still be running. Try \`toolyard executions cancel ${id}\`.`);
      process.exit(CANCELLED_EXIT_CODE);
    }, CANCEL_PATIENCE_MS).unref();
    // A job that is still on its way cannot be cancelled yet.
    await submitted;
    await api.POST("/v1/executions/{id}/cancel", { params });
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

/** Acts once, since one Ctrl-C arrives from the terminal and again from each launcher. */
function onInterrupt(act: () => Promise<void>): Disposable {
  let acting: Promise<void> | undefined;
  const listener = (): void => {
    acting ??= act().catch((error: Error) => note(`toolyard: ${error.message}`));
  };
  for (const signal of STOP_SIGNALS) process.on(signal, listener);
  process.stdout.on("error", listener);
  return {
    [Symbol.dispose]() {
      process.stdout.off("error", listener);
      // After an interrupt the listeners stay, so that its echo does not cut the report short.
      if (!acting) for (const signal of STOP_SIGNALS) process.off(signal, listener);
    },
  };
}
