import { networkInterfaces } from "node:os";
import { statusPort } from "@toolyard/telemetry";
import { z } from "zod";
import type { Bus } from "./bus.ts";
import { subjects } from "./subjects.ts";

const INTERVAL_MS = 30_000;

export const addressesEventSchema = z.object({
  service: z.string().describe("The service that sends this"),
  addresses: z
    .array(z.object({ host: z.string(), port: z.int() }))
    .describe("Where it listens, and the servers that it uses"),
});
export type AddressesEvent = z.output<typeof addressesEventSchema>;

export function ownAddresses(): string[] {
  return Object.values(networkInterfaces()).flatMap((all) => all?.map(({ address }) => address) ?? []);
}

/**
 * Tells executors where a service listens and which servers it uses, so that no allowlist can open them to a sandbox.
 * `servers` gives URLs, or lists of `host:port`.
 */
export function announceAddresses(
  bus: Bus,
  service: string,
  ports: number[],
  servers: () => string[] = () => [],
): Disposable {
  function send(): void {
    const listening = ownAddresses().flatMap((host) =>
      [...ports, statusPort].flatMap((port) => (port ? { host, port } : [])),
    );
    const used = [...bus.servers, ...servers()]
      .flatMap((list) => list.replace(/^(?:ipv[46]|dns):\/*/, "").split(","))
      .flatMap((server) => {
        const url = URL.parse(server.includes("://") ? server : `tcp://${server}`);
        const port = Number(url?.port) || ({ "http:": 80, "nats:": 4222, "tls:": 4222 }[url?.protocol ?? ""] ?? 443);
        return url ? { host: url.hostname.replace(/^\[|\]$/g, ""), port } : [];
      });
    bus.publish(subjects.addresses, { service, addresses: [...listening, ...used] } satisfies AddressesEvent);
  }
  const resources = new DisposableStack();
  resources.use(bus.subscribe(subjects.addressesWanted, z.unknown(), send));
  resources.use(setInterval(send, INTERVAL_MS));
  send();
  return resources;
}
