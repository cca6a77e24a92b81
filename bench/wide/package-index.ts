import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { LOCK_FILE } from "../../services/execution/src/environments/default-environment.ts";
import { plainPython } from "../../tests/support/plain-python.ts";
import { installOnce } from "../peers/install.ts";

/** Contents by file name. */
export type Wheels = Map<string, Uint8Array>;

/** Every build resolves Pydantic beside the tool's pins, so the index must have it, at the default packages' versions. */
export async function pydanticWheels(): Promise<Wheels> {
  const pins = readFileSync(LOCK_FILE, "utf8").match(/^(?:pydantic|annotated-types|typing-)[\w-]*==\S+/gm) ?? [];
  const { program, env } = await plainPython();
  const pip = [program, "-m", "pip", "download", "--no-deps", "--only-binary=:all:", "--dest"];
  const folder = await installOnce(pins, pip, { PYTHONPATH: env.PYTHONPATH });
  return new Map(readdirSync(folder).map((name) => [name, readFileSync(join(folder, name))]));
}

/** Serves wheels on loopback as a simple index, and gives its URL. */
export async function serveIndex(wheels: Wheels, resources: AsyncDisposableStack): Promise<string> {
  const server = createServer(({ url = "" }, response) => {
    const [, folder, name = ""] = url.split("/");
    if (folder === "files") return void response.end(wheels.get(name));
    const ofProject = [...wheels.keys()].filter((file) => file.startsWith(`${name.replaceAll("-", "_")}-`));
    response.setHeader("content-type", "text/html");
    response.end(ofProject.map((file) => `<a href="/files/${file}">${file}</a>`).join("\n"));
  });
  await once(resources.use(server).listen(0, "127.0.0.1"), "listening");
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}/simple`;
}
