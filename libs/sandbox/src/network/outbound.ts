import type { Duplex } from "node:stream";
import { type Endpoint, formatEndpoint } from "@toolyard/network";
import { MAX_STREAMS } from "../policy.ts";
import { Bridge } from "../protocol/bridge.ts";
import type { Link } from "../protocol/link.ts";
import { Resolver } from "./resolver.ts";

const RESOLVER_ADDRESS = "127.0.0.53";
/** The caller's `connect` is held meanwhile, even a non-blocking one. A slower server is taken to be there. */
const HOLD_MS = 250;

export type Dial = (signal: AbortSignal) => Promise<Duplex>;

/** What a sandbox may reach. It has no route of its own, so this is the only way out. */
export interface Network {
  /** With `loopback`, a port of 127.0.0.1 on which nothing in the sandbox listens is asked for too. */
  reach: "nothing" | "outside" | "loopback";
  /** Whether a name may be looked up at all. */
  admitsName(host: string): boolean;
  /** Gives the function that dials the destination, or nothing if it is refused. */
  admit(destination: Endpoint): Promise<Dial | undefined>;
  /** Awaited before anything is sent, also on a connection that was made under an earlier network. */
  beforeSend(): Promise<void>;
  /** Gets a sentence about a failure that the process's own error does not explain. */
  onFailure(message: string): void;
}

/** The TCP connections that a sandbox's processes make. */
export class Outbound {
  readonly #link: Link;
  readonly #resolver = new Resolver();
  readonly #network: () => Network | undefined;
  #count = 0;

  constructor(link: Link, network: () => Network | undefined) {
    this.#link = link;
    this.#network = network;
  }

  open({ id, address, port }: { id: number; address: string; port: number }): void {
    if (id >= 0) throw new RangeError("the guest has taken an id of the host's");
    const isLookup = address === RESOLVER_ADDRESS && port === 53;
    const bridge = new Bridge(this.#link, id, () => (isLookup ? undefined : this.#network()?.beforeSend()));
    const network = this.#network();
    this.#count++;
    bridge.closed.addEventListener("abort", () => this.#count--);
    if (!network || this.#count > MAX_STREAMS) bridge.fail("ENETUNREACH");
    else if (isLookup) {
      bridge.tell("opened");
      bridge.attach(this.#resolver.serve((name) => this.#network()?.admitsName(name) ?? false));
    } else void this.#dial(bridge, { host: this.#resolver.hostAt(address), port }, network);
  }

  async #dial(bridge: Bridge, destination: Endpoint, network: Network): Promise<void> {
    let isAnswered = false;
    const answer = (): void => {
      if (!isAnswered) bridge.tell("opened");
      isAnswered = true;
    };
    try {
      const dial = await network.admit(destination);
      if (!dial) return bridge.fail("ENETUNREACH");
      using _hold = setTimeout(answer, HOLD_MS);
      const server = await dial(bridge.closed);
      answer();
      bridge.attach(server);
    } catch (error) {
      const { code, message } = error as NodeJS.ErrnoException;
      // The caller's own error says this, unless it has been told that it is connected.
      const speaksForItself = code === "ECONNREFUSED" && !isAnswered;
      if (!speaksForItself && !bridge.closed.aborted)
        network.onFailure(
          `Could not connect to ${formatEndpoint(destination.host, destination.port)}: ${code ?? message}.`,
        );
      bridge.fail(code === "ECONNREFUSED" ? code : "EHOSTUNREACH");
    }
  }
}
