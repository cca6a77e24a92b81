import { randomInt } from "node:crypto";
import { once } from "node:events";
import { connect } from "node:net";
import { tryLock } from "@toolyard/locks";

export const LOOPBACK = "127.0.0.1";

/** Below the ports that Linux hands out, one of which any connection could take before the server has bound it. */
const OWN_PORTS = [10_000, 30_000] as const;

/** No other Toolyard picks it for as long as this process lives. */
export async function freePort(): Promise<number> {
  for (;;) {
    const port = randomInt(...OWN_PORTS);
    if ((await tryLock(`port ${port}`)) && !(await isListening(port))) return port;
  }
}

export async function isListening(port: number): Promise<boolean> {
  const socket = connect(port, LOOPBACK);
  try {
    await once(socket, "connect");
    return true;
  } catch {
    return false;
  } finally {
    socket.destroy();
  }
}
