/** Counts HTTP requests and their answers against the gateway's budgets. */
import { MiB } from "@toolyard/settings";
import type { FastifyReply, FastifyRequest } from "fastify";
import { type RequestMemory, STALL_MS, UNCOUNTED_BYTES } from "./request-memory.ts";

/** A file passes to the store in parts, of which about two are held at a time. */
const UPLOAD_BUFFER_BYTES = 16 * MiB;

/** Opens a request's account, and leaves its body unread until there is room for it. */
export async function admitRequest(memory: RequestMemory, request: FastifyRequest, reply: FastifyReply): Promise<void> {
  const { exchange, headers, raw, routeOptions } = request;
  const account = memory.open(request.caller.id, exchange.controller.signal);
  exchange.account = account;
  const declared = headers["transfer-encoding"] ? Number.POSITIVE_INFINITY : Number(headers["content-length"] ?? 0);
  if (declared <= UNCOUNTED_BYTES) return;
  if (/^\s*multipart\//i.test(headers["content-type"] ?? ""))
    await account.reserve("uploads", Math.min(declared, UPLOAD_BUFFER_BYTES));
  else if (declared <= routeOptions.bodyLimit) await account.reserve("bodies", declared);
  else if (!Number.isFinite(declared)) exchange.arriving = await account.reserve("arriving", routeOptions.bodyLimit);
  // Bytes that wait to be read mean that the delay is ours or the store's.
  cutOffIfStalled(reply, () => !raw.complete && raw.readableLength === 0);
}

/** For an `onSend` hook. An answer to a GET can be asked for again, so only such a one is ever refused. */
export function countAnswer({ exchange, method }: FastifyRequest, reply: FastifyReply, payload: unknown): void {
  if (typeof payload !== "string" || payload.length <= UNCOUNTED_BYTES) return;
  exchange.account?.countAnswer(payload.length, method === "GET");
  cutOffIfStalled(reply);
}

/** Ends the connection if its client has stopped reading, or sending what `isAwaited`, and others need its memory. */
export function cutOffIfStalled({ raw: response, request }: FastifyReply, isAwaited = (): boolean => false): void {
  response.setTimeout(STALL_MS, () => {
    const isStalled = response.writableLength > 0 || isAwaited();
    if (isStalled && request.exchange.account?.isInTheWay()) response.destroy();
    else response.setTimeout(STALL_MS);
  });
}
