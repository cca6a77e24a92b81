import { once } from "node:events";
import { createServer } from "node:http";
import { type AddressInfo, isIPv6 } from "node:net";
import { ToolyardError } from "@toolyard/errors";
import type { Metrics } from "./metrics.ts";

type Answer = [status: number, text: string];

/** Apart from the public ports, since it takes no key, and since a service that has none needs probes too. */
export async function serveStatus(
  { host, port }: { host: string; port: number },
  metrics: Metrics,
  isReady: () => boolean,
): Promise<Disposable & { url: string }> {
  async function answer(path: string | undefined): Promise<Answer> {
    if (path === "/metrics") return [200, await metrics.scrape()];
    if (path === "/livez") return [200, "alive\n"];
    if (path === "/readyz") return isReady() ? [200, "ready\n"] : [503, "starting or stopping\n"];
    return [404, "This port serves /metrics, /livez and /readyz.\n"];
  }

  const server = createServer(async (request, response) => {
    const [status, text] = await answer(request.url?.split("?")[0]).catch((): Answer => [500, "failed\n"]);
    response.writeHead(status, { "content-type": "text/plain; version=0.0.4; charset=utf-8" }).end(text);
  });
  await once(server.listen(port, host), "listening").catch((cause: NodeJS.ErrnoException) => {
    const message = `Cannot listen on ${host}, port ${port} (${cause.code}). Check TOOLYARD_HOST and TOOLYARD_STATUS_PORT.`;
    throw new ToolyardError("unavailable", message, { cause });
  });
  return {
    url: `http://${isIPv6(host) ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`,
    [Symbol.dispose]: () => server.close().closeAllConnections(),
  };
}
