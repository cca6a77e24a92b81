import { once } from "node:events";
import { connect, type Socket } from "node:net";

const DIAL_TIMEOUT_MS = 30_000;

/** Node is given the checked addresses in place of a second lookup, and tries them in turn. */
export async function dial(addresses: string[], port: number, closed: AbortSignal): Promise<Socket> {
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
