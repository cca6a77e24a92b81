import { connect, type Socket } from "node:net";

const idle = new Map<string, Socket[]>();
const HEAD = /^HTTP\/1\.1 (\d+) .*?\r\ncontent-length: (\d+)\b.*?\r\n\r\n/is;

/**
 * A bare keep-alive client, as load generators use: Node's own would add a tenth to a short job's time.
 * It reads only answers that state their length.
 */
export function postJson<Answer>(url: string, key: string, body: unknown): Promise<Answer> {
  const { host, hostname, port, pathname, search } = new URL(url);
  const sockets = idle.get(host) ?? [];
  idle.set(host, sockets);
  let socket = sockets.pop();
  while (socket && !socket.writable) socket = sockets.pop();
  const connection = (socket ?? connect({ host: hostname, port: Number(port), noDelay: true })).ref();
  const payload = JSON.stringify(body);
  const headers = `host: ${host}\r\nauthorization: Bearer ${key}\r\ncontent-type: application/json`;
  connection.write(
    `POST ${pathname}${search} HTTP/1.1\r\n${headers}\r\ncontent-length: ${Buffer.byteLength(payload)}\r\n\r\n${payload}`,
  );

  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let received = 0;
    let head: RegExpExecArray | null = null;
    const onClose = (): void => reject(new Error(`${host} closed the connection without an answer.`));
    connection
      .on("error", reject)
      .on("close", onClose)
      .on("data", (chunk: Buffer) => {
        chunks.push(chunk);
        received += chunk.length;
        head ??= HEAD.exec(Buffer.concat(chunks).toString("latin1", 0, 4096));
        if (!head || received < head[0].length + Number(head[2])) return;
        sockets.push(connection.removeAllListeners("data").off("error", reject).off("close", onClose).unref());
        const answer = Buffer.concat(chunks).toString("utf8", head[0].length);
        if (Number(head[1]) < 300) resolve(JSON.parse(answer));
        else reject(new Error(`HTTP ${head[1]}: ${answer}`));
      });
  });
}
