/** Clients that are large, slow or stuck. */
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { connect as connectHttp2 } from "node:http2";
import { connect } from "node:net";

export const repeated = (item: string, count: number) => `${`${item},`.repeat(count - 1)}${item}`;

export function residentBytes(pid: number) {
  return Number(/^VmRSS:\s+(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]) * 1024;
}

/** Sends the start of a request, and reads nothing until its socket is resumed. */
export async function rawRequest(baseUrl: string, key: string, line: string, headers: string[] = [], body = "") {
  const { hostname, port } = new URL(baseUrl);
  const socket = connect(Number(port), hostname).pause();
  await once(socket, "connect");
  socket.on("error", () => {});
  socket.write(
    [`${line} HTTP/1.1`, "host: toolyard", `authorization: Bearer ${key}`, ...headers, "", body].join("\r\n"),
  );
  return Object.assign(socket, { [Symbol.dispose]: () => void socket.destroy() });
}

/** Sends bytes as a gRPC message, and gives the call's status. */
export async function rawGrpcCall(address: string, key: string, path: string, message: Buffer) {
  const session = connectHttp2(`http://${address}`, { maxSessionMemory: 100 }).on("error", () => {});
  try {
    const headers = { "content-type": "application/grpc", te: "trailers", authorization: `Bearer ${key}` };
    const call = session.request({ ":method": "POST", ":path": path, ...headers });
    const prefix = Buffer.alloc(5);
    prefix.writeUInt32BE(message.length, 1);
    call.end(Buffer.concat([prefix, message])).resume();
    const [response] = await once(call, "response");
    const [status] = "grpc-status" in response ? [response] : await once(call, "trailers");
    return { code: Number(status["grpc-status"]), details: decodeURI(status["grpc-message"] ?? "") };
  } finally {
    session.destroy();
  }
}
