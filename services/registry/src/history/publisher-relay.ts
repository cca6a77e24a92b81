import { httpStatusByCode, ToolyardError } from "@toolyard/errors";
import { type Bus, envelopeOf, originOfJobSubject, subjects } from "@toolyard/jobs";
import type { Logger } from "@toolyard/logging";

type Message = ReturnType<Bus["connection"]["subscribe"]> extends AsyncIterable<infer Item> ? Item : never;

const QUEUE_TIMEOUT_MS = 5000;
/** NATS adds this to a message from another account. */
const SENDER_HEADER = "Nats-Request-Info";

/**
 * Passes publishers' jobs on to the queue, and the queue's receipts back. A receipt is held until `persist` has the
 * job on disk, which NATS itself could do only by flushing every message of every caller. Replicas share the work.
 */
export function relayPublishers(
  { connection }: Bus,
  log: Logger,
  persist: (workspace: string, jobId: string) => Promise<unknown>,
): AsyncDisposable {
  async function enqueue(message: Message): Promise<Uint8Array> {
    const origin = originOfJobSubject(message.subject);
    message.headers?.delete(SENDER_HEADER);
    const headers = message.headers?.keys().length ? { headers: message.headers } : {};
    const receipt = await connection.request(subjects.queuedJob(message.subject), message.data, {
      ...headers,
      timeout: QUEUE_TIMEOUT_MS,
    });
    const { seq, error, duplicate } = receipt.json<{ seq: number; error?: object; duplicate?: boolean }>();
    if (error || !message.reply) return receipt.data;
    // A repeated Nats-Msg-Id stands for an earlier message, whose job may have another id.
    if (!(await persist(origin.workspace, envelopeOf(message.string(), seq).id)) && !duplicate)
      throw new ToolyardError("unavailable", "The job queue has lost the job.");
    return receipt.data;
  }

  const relaying = new Set<Promise<unknown>>();
  function relay(message: Message): void {
    const relayed: Promise<unknown> = enqueue(message)
      .catch((problem: unknown) => {
        log.warn({ problem: String(problem) }, "could not confirm a publisher's job");
        const description = "The job could not be stored safely. It may run all the same; send it again with its id.";
        return JSON.stringify({ error: { code: httpStatusByCode.unavailable, description } });
      })
      .then((answer) => connection.isClosed() || message.respond(answer))
      .finally(() => relaying.delete(relayed));
    relaying.add(relayed);
  }

  const subscription = connection.subscribe(subjects.job({ pool: "*", workspace: "*", keyId: "*" }), {
    queue: "registries",
    callback: (error, message) => void (error || relay(message)),
  });
  return {
    async [Symbol.asyncDispose]() {
      // Draining fails only without a connection, and then nothing is on its way.
      await subscription.drain().catch(() => {});
      await Promise.all(relaying);
    },
  };
}
