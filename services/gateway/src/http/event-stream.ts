import type { ServerResponse } from "node:http";
import type { FastifyReply } from "fastify";
import { cutOffIfStalled } from "../memory/http-accounts.ts";
import { drained } from "./drained.ts";

/** Proxies and clients give up on a silent connection. */
const HEARTBEAT_MS = 15_000;
/** JSON leaves these as they are, but some clients break lines at them. */
const LINE_SEPARATORS = /[\u0085\u2028\u2029]/g;

/** Server-sent events. Making one takes the reply over from Fastify, so its owner must call `end`. */
export class EventStream {
  readonly #response: ServerResponse;
  readonly #heartbeat: NodeJS.Timeout;

  constructor(reply: FastifyReply) {
    this.#response = reply.hijack().raw;
    this.#response.writeHead(200, {
      "content-type": "text/event-stream; charset=utf-8",
      "cache-control": "no-cache, no-transform",
      "x-accel-buffering": "no",
    });
    this.#heartbeat = setInterval(
      () => this.#response.writableNeedDrain || this.#response.write(": waiting\n\n"),
      HEARTBEAT_MS,
    );
    cutOffIfStalled(reply);
  }

  /** Gives a promise if the client is behind. A sender of many events waits for it before the next. */
  send(event: object): Promise<void> | undefined {
    const data = JSON.stringify(event).replace(LINE_SEPARATORS, escapeCharacter);
    this.#response.write(`data: ${data}\n\n`);
    this.#heartbeat.refresh();
    return drained(this.#response);
  }

  end(lastData?: string): void {
    clearInterval(this.#heartbeat);
    this.#response.end(lastData && `data: ${lastData}\n\n`);
  }
}

function escapeCharacter(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
}
