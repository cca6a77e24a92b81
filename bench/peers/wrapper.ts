/** The HTTP server that every peer runs behind: `node wrapper.ts <peer> <setting as JSON>`. It prints its port. */
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { PEERS, type Peer } from "./catalogue.ts";
import type { PeerRequest } from "./protocol.ts";

const [name = "", setting = ""] = process.argv.slice(2);
const execute = await (PEERS[name] as Peer).open(JSON.parse(setting));

const server = createServer({ keepAliveTimeout: 0 }, async (request, response) => {
  try {
    response.end(JSON.stringify({ output: await execute((await json(request)) as PeerRequest) }));
  } catch (error) {
    response.statusCode = 500;
    response.end(String(error));
  }
});
server.listen(0, "127.0.0.1", () => console.log((server.address() as AddressInfo).port));

// The input closes however the benchmark ends. Workers in turn end with theirs.
process.stdin.resume().on("end", () => process.exit());
