import type { FastifyReply, FastifyRequest } from "fastify";
import type { KeyCache } from "./key-cache.ts";

/** Aborts a request if its key is revoked or expires before the answer is complete. */
export function endWithKey(keys: KeyCache, { caller, exchange, raw }: FastifyRequest, reply: FastifyReply): void {
  const { controller } = exchange;
  if (controller.signal.aborted) return;
  const watch = keys.watch(caller, (reason) => {
    controller.abort(reason);
    // Its handler would otherwise run whenever the rest of the body came.
    if (!raw.complete) raw.destroy();
  });
  const stopWatching = (): void => watch[Symbol.dispose]();
  reply.raw.once("close", stopWatching);
  // An answer that waits behind another on a pipelined connection gets no `close`, but is aborted with the connection.
  if (!reply.raw.socket) controller.signal.addEventListener("abort", stopWatching);
}
