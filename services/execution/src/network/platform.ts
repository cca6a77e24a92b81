import { lookup } from "node:dns/promises";
import { setTimeout } from "node:timers/promises";
import { type AddressesEvent, addressesEventSchema, type Bus, ownAddresses, subjects } from "@toolyard/jobs";
import { plainHost } from "@toolyard/network";
import { LRUCache } from "lru-cache";

const REGISTRY_WAIT_MS = 5000;

/** Where the platform's own services and servers are, from what the services announce. */
export class PlatformAddresses implements Disposable {
  /** Never dropped for age: a service that is down may come back, and its database is still there. */
  readonly #servers = new LRUCache<string, AddressesEvent["addresses"][number]>({ max: 10_000 });
  readonly #registryHeard = Promise.withResolvers<true>();
  readonly #subscription: Disposable;

  constructor(bus: Bus) {
    this.#subscription = bus.subscribe(subjects.addresses, addressesEventSchema, ({ service, addresses }) => {
      for (const server of addresses) this.#servers.set(JSON.stringify(server), server);
      if (service === "registry") this.#registryHeard.resolve(true);
    });
    bus.publish(subjects.addressesWanted);
  }

  /** A test for addresses on this port. Until a registry has said where MongoDB is, nothing may be dialled. */
  async on(port: number): Promise<(address: string) => boolean> {
    if (!(await Promise.race([this.#registryHeard.promise, setTimeout(REGISTRY_WAIT_MS, false, { ref: false })]))) {
      throw new Error("no registry has announced the platform's servers yet");
    }
    const hosts = [...this.#servers.values()].filter((server) => server.port === port);
    const resolved = await Promise.all(hosts.map(({ host }) => lookup(host, { all: true }).catch(() => [])));
    const own = new Set(hosts.length > 0 ? ownAddresses().map(plainHost) : []);
    // A server on one of this machine's addresses may be listening on all of them.
    const place = (address: string): string =>
      own.has(plainHost(address)) || address.startsWith("127.") ? "localhost" : plainHost(address);
    const taken = new Set(resolved.flat().map(({ address }) => place(address)));
    return (address) => taken.has(place(address));
  }

  [Symbol.dispose](): void {
    this.#subscription[Symbol.dispose]();
  }
}
