import { setTimeout } from "node:timers/promises";
import { ToolyardError } from "@toolyard/errors";
import type { Logger } from "@toolyard/logging";
import { metrics } from "@toolyard/telemetry";
import type { FastifyReply, FastifyRequest } from "fastify";
import type { Account } from "./memory/request-memory.ts";

/** One request, until its answer is complete or its client has gone. */
export interface Exchange {
  /** Aborted when the client leaves, or when the gateway stops and can wait no longer. */
  readonly controller: AbortController;
  /** Unset on public routes. */
  account?: Account;
  /** The room for a body of unknown size, until it has arrived. */
  arriving?: Disposable | undefined;
  jobId?: string;
  /** Once this is set, errors tell OpenAI's clients not to send the request again. */
  codeMayHaveRun?: boolean;
  error?: ToolyardError;
}

declare module "fastify" {
  interface FastifyRequest {
    exchange: Exchange;
  }
}

/** For aborted requests to send their error. */
const LAST_WORDS_MS = 1000;

/** The requests in progress on all ports. Each is logged once, when it ends. */
export class Traffic {
  readonly #exchanges = new Set<Exchange>();
  readonly #log: Logger;
  #isStopping = false;
  #onIdle: (() => void) | undefined;

  constructor(log: Logger) {
    this.#log = log;
  }

  follow(request: FastifyRequest, reply: FastifyReply): void {
    const startedAt = performance.now();
    const exchange: Exchange = { controller: new AbortController() };
    const { socket } = request.raw;
    request.exchange = exchange;
    reply.raw.setHeader("x-request-id", request.id);
    this.#exchanges.add(exchange);
    const end = (): void => {
      if (!this.#exchanges.delete(exchange)) return;
      socket.off("close", end);
      if (!reply.raw.writableEnded) exchange.controller.abort(new ToolyardError("conflict", "The client has left."));
      exchange.account?.[Symbol.dispose]();
      this.#logRequest(request, reply, performance.now() - startedAt);
      if (this.#exchanges.size === 0) this.#onIdle?.();
    };
    reply.raw.once("close", end);
    // An answer that waits behind another on a pipelined connection is not told when that closes.
    if (!reply.raw.socket) socket.once("close", end);
  }

  refuseIfStopping(): void {
    if (this.#isStopping) throw new ToolyardError("unavailable", "Toolyard is stopping.", { retryAfterSeconds: 2 });
  }

  /** Refuses new requests, and gives those in progress until the deadline. */
  async drain(deadlineMs: number): Promise<void> {
    this.#isStopping = true;
    await this.#untilIdle(deadlineMs);
    const reason = new ToolyardError(
      "unavailable",
      "Toolyard stopped before this request had finished (TOOLYARD_GATEWAY_DRAIN_SECONDS).",
    );
    for (const { controller } of this.#exchanges) controller.abort(reason);
    await this.#untilIdle(LAST_WORDS_MS);
  }

  async #untilIdle(timeoutMs: number): Promise<void> {
    if (this.#exchanges.size === 0) return;
    const idle = new AbortController();
    this.#onIdle = () => idle.abort();
    await setTimeout(timeoutMs, undefined, { signal: idle.signal }).catch(() => {});
  }

  /** Names the route rather than the URL, and the error's code rather than its message: both can hold a client's text. */
  #logRequest(request: FastifyRequest, { raw }: FastifyReply, elapsedMs: number): void {
    const { jobId, error } = request.exchange;
    const route = request.routeOptions.url;
    const level = error?.cause ? "error" : route === "/health" ? "debug" : "info";
    const line = {
      request_id: request.id,
      job_id: jobId,
      key_id: request.caller?.id,
      method: request.method,
      route,
      status: raw.headersSent ? raw.statusCode : undefined,
      error: error?.code,
      err: error?.cause,
      ms: Math.round(elapsedMs * 10) / 10,
    };
    metrics?.countRequest(request.method, route, line.status, elapsedMs);
    this.#log[level](line, raw.writableEnded || error ? "answered a request" : "a request was cut off");
  }
}
