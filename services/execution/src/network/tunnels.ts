import { once } from "node:events";
import { connect, type Socket } from "node:net";
import type { Duplex } from "node:stream";
import type { Endpoint } from "@toolyard/network";
import type { Frame } from "../sandbox/frames.ts";
import type { NetworkMessage } from "../sandbox/messages.ts";
import type { NetworkAccess } from "./access.ts";
import { Resolver } from "./resolver.ts";

const RESOLVER_ADDRESS = "127.0.0.53";
const MAX_TUNNELS = 256;
/** The caller's `connect` is held meanwhile, even a non-blocking one. A slower server is taken to be there. */
const HOLD_MS = 250;
const DIAL_TIMEOUT_MS = 30_000;

interface Tunnel {
  /** Resolves with the server's end, or with nothing if there will be none. */
  opened: Promise<Duplex | undefined>;
  closing: AbortController;
  isWriting: boolean;
}

/** The executor's end of a sandbox's TCP connections (see the guest's tunnels.py). It is the only way out. */
export class Tunnels implements Disposable {
  readonly #tunnels = new Map<number, Tunnel>();
  readonly #resolver = new Resolver();
  readonly #send: (message: object, body?: Buffer) => void;

  constructor(send: (message: object, body?: Buffer) => void) {
    this.#send = send;
  }

  take(frame: Frame<NetworkMessage>, access: NetworkAccess | undefined): void {
    const { id } = frame;
    const tunnel = this.#tunnels.get(id);
    if (frame.type === "connect") {
      if (tunnel || !access || this.#tunnels.size >= MAX_TUNNELS) this.#tell(id, "failed", "ENETUNREACH");
      else this.#open(id, frame, access);
    } else if (tunnel) {
      this.#relay(id, tunnel, frame, access).catch(() => this.#fail(id));
    }
  }

  #open(id: number, { address, port }: { address: string; port: number }, access: NetworkAccess): void {
    const closing = new AbortController();
    const destination = { host: this.#resolver.hostAt(address), port };
    let isAnswered = false;
    const answer = (): void => {
      if (!isAnswered) this.#tell(id, "opened");
      isAnswered = true;
    };
    const reach = async (): Promise<Duplex | undefined> => {
      if (address === RESOLVER_ADDRESS && port === 53) return this.#resolver.serve(access.admitsName);
      const addresses = await access.resolve(destination);
      if (addresses.length === 0) return undefined;
      await access.claim();
      using _hold = setTimeout(answer, HOLD_MS);
      return await dial(addresses, destination, closing.signal);
    };
    const opened = reach().then(
      (server) => {
        if (!server) return void this.#fail(id, "ENETUNREACH");
        answer();
        this.#follow(id, server, closing.signal);
        return server;
      },
      ({ code, message }: NodeJS.ErrnoException) => {
        // The caller's own error says this, unless it has been told that it is connected.
        const speaksForItself = code === "ECONNREFUSED" && !isAnswered;
        if (!speaksForItself && !closing.signal.aborted) access.noteFailure(destination, code ?? message);
        return void this.#fail(id, code === "ECONNREFUSED" ? code : "EHOSTUNREACH");
      },
    );
    this.#tunnels.set(id, { opened, closing, isWriting: false });
  }

  #follow(id: number, server: Duplex, closed: AbortSignal): void {
    let isDelivered = Promise.resolve();
    server.on("error", () => void isDelivered.then(() => this.#fail(id)));
    server.on("data", (chunk: Buffer) => {
      server.pause();
      this.#send({ type: "tunnel", id, event: "data" }, chunk);
      isDelivered = new Promise((resolve) => server.once("taken", resolve));
    });
    // A paused stream can end, and its last chunk must arrive first.
    server.on("end", () => void isDelivered.then(() => this.#tell(id, "end")));
    if (closed.aborted) server.destroy();
    closed.addEventListener("abort", () => server.destroy());
  }

  async #relay(
    id: number,
    tunnel: Tunnel,
    { event, body }: Frame<NetworkMessage & { type: "tunnel" }>,
    access: NetworkAccess | undefined,
  ): Promise<void> {
    if (event === "closed") return this.#close(id);
    if (event === "data" && tunnel.isWriting) throw new Error("the sandbox did not wait for its turn");
    tunnel.isWriting ||= event === "data";
    const server = await tunnel.opened;
    if (event === "taken") server?.resume().emit("taken");
    if (event === "end") server?.end();
    if (event !== "data" || !server) return;
    // In a container, the connection may be from an earlier job.
    if ("remotePort" in server) await access?.claim();
    server.write(body, () => {
      tunnel.isWriting = false;
      this.#tell(id, "taken");
    });
  }

  #tell(id: number, event: string, error?: string): void {
    this.#send({ type: "tunnel", id, event, error });
  }

  #fail(id: number, error?: string): void {
    if (this.#tunnels.has(id)) this.#tell(id, "failed", error);
    this.#close(id);
  }

  #close(id: number): void {
    this.#tunnels.get(id)?.closing.abort();
    this.#tunnels.delete(id);
  }

  [Symbol.dispose](): void {
    for (const [id, { isWriting, opened }] of this.#tunnels) {
      // A server must not take a stream that was cut short for a whole one.
      if (isWriting)
        void opened
          .then((server) => (server as Partial<Socket> | undefined)?.resetAndDestroy?.())
          .finally(() => this.#close(id));
      if (!isWriting) this.#close(id);
    }
  }
}

/** Node is given the checked addresses in place of a second lookup, and tries them in turn. */
async function dial(addresses: string[], { port }: Endpoint, closed: AbortSignal): Promise<Socket> {
  const found = addresses.map((address) => ({ address, family: address.includes(":") ? 6 : 4 }));
  const socket = connect({
    host: "checked",
    port,
    lookup: (_host, _options, answer) => answer(null, found),
    autoSelectFamily: true,
    allowHalfOpen: true,
    noDelay: true,
  });
  await once(socket, "connect", { signal: AbortSignal.any([closed, AbortSignal.timeout(DIAL_TIMEOUT_MS)]) }).catch(
    (error: Error) => {
      socket.on("error", () => {}).destroy();
      throw error.name === "AbortError" ? new Error("it did not answer") : error;
    },
  );
  return socket;
}
