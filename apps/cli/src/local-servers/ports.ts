import { once } from "node:events";
import { type AddressInfo, connect, createServer } from "node:net";

export const LOOPBACK = "127.0.0.1";

export async function freePort(): Promise<number> {
  await using probe = createServer().listen(0, LOOPBACK);
  await once(probe, "listening");
  return (probe.address() as AddressInfo).port;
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
