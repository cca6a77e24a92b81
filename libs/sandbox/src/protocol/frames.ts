import type { Duplex } from "node:stream";
import { MiB } from "@toolyard/settings";
import type { z } from "zod";

export type Frame<Message> = Message & { body: Buffer };

const HEADER_BYTES = 8;
const MAX_FRAME_BYTES = MiB;
const NO_BODY = Buffer.alloc(0);

/**
 * Frames to and from the guest (see its wire.py). What comes from there is untrusted: it is read only as fast as it
 * is asked for, and a frame that is too large or does not fit the schema ends the connection.
 */
export class FrameSocket<Message extends object, Outgoing extends object> {
  readonly #socket: Duplex;
  readonly #schema: z.ZodType<Message>;
  #unread: Buffer = NO_BODY;
  #isClosed = false;
  #wakeReader: (() => void) | undefined;

  constructor(socket: Duplex, schema: z.ZodType<Message>) {
    this.#socket = socket;
    this.#schema = schema;
    socket.on("data", (chunk: Buffer) => {
      this.#unread = this.#unread.length > 0 ? Buffer.concat([this.#unread, chunk]) : chunk;
      if (!this.#wakeReader) socket.pause();
      this.#wakeReader?.();
    });
    // A close follows every error.
    socket.on("error", () => {});
    socket.on("close", () => {
      this.#isClosed = true;
      this.#wakeReader?.();
    });
  }

  get isClosed(): boolean {
    return this.#isClosed || this.#socket.destroyed;
  }

  /** Frames sent in one turn of the event loop leave in one write. */
  send(message: Outgoing, body: Buffer = NO_BODY): void {
    if (this.isClosed) return;
    const text = JSON.stringify(message);
    const head = Buffer.allocUnsafe(HEADER_BYTES + Buffer.byteLength(text));
    head.writeUInt32BE(head.write(text, HEADER_BYTES), 0);
    head.writeUInt32BE(body.length, 4);
    if (!this.#socket.writableCorked) {
      this.#socket.cork();
      process.nextTick(() => this.#socket.uncork());
    }
    this.#socket.write(head);
    if (body.length > 0) this.#socket.write(body);
  }

  /** Resolves once there is room for more, or the other side has gone. */
  async drained(): Promise<void> {
    if (!this.#socket.writableNeedDrain || this.isClosed) return;
    const { promise, resolve } = Promise.withResolvers<void>();
    this.#socket.once("drain", resolve).once("close", resolve);
    await promise;
    this.#socket.off("drain", resolve).off("close", resolve);
  }

  /** The next frame, or undefined once the connection has ended. One reader at a time. */
  async receive(): Promise<Frame<Message> | undefined> {
    for (;;) {
      try {
        const frame = this.#takeFrame();
        if (frame) return frame;
      } catch {
        this.close();
      }
      if (this.isClosed) return undefined;
      this.#socket.resume();
      await new Promise<void>((resolve) => {
        this.#wakeReader = resolve;
      });
      this.#wakeReader = undefined;
    }
  }

  #takeFrame(): Frame<Message> | undefined {
    const unread = this.#unread;
    if (unread.length < HEADER_BYTES) return undefined;
    const bodyStart = HEADER_BYTES + unread.readUInt32BE(0);
    const end = bodyStart + unread.readUInt32BE(4);
    if (end > MAX_FRAME_BYTES) throw new RangeError("the frame is too large");
    if (unread.length < end) return undefined;
    const message = this.#schema.parse(JSON.parse(unread.toString("utf8", HEADER_BYTES, bodyStart)));
    this.#unread = unread.subarray(end);
    return Object.assign(message, { body: unread.subarray(bodyStart, end) });
  }

  close(): void {
    this.#unread = NO_BODY;
    this.#socket.destroy();
  }
}
