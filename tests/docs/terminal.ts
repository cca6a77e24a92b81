import { execFile } from "node:child_process";
import { symlink, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { ROOT } from "../../scripts/set-up/launch.js";
import { newKey, sharedStack, temporaryFolder } from "../support/index.ts";

/** A reader's terminal, but for the test stack's ports, and with a workspace and a folder of its own. */
export async function openTerminal() {
  const { urls } = sharedStack();
  const { key } = await newKey({ scopes: ["execute", "chat", "configure", "admin"] });
  const folder = await temporaryFolder();
  const write = (name: string, content: string) => writeFile(join(folder.path, name), redirect(content));
  await write("admin-key", key);
  await symlink(join(ROOT, "scripts"), join(folder.path, "scripts"));

  function redirect(code: string): string {
    return code
      .replaceAll("~/.local/share/toolyard", folder.path)
      .replace(/(?:localhost|127\.0\.0\.1):(500\d)\b/g, (address, port) => {
        const url = { 5004: urls.agent, 5005: urls.tool }[port as number];
        if (!url) throw new Error(`The test stack has nothing in place of ${address}`);
        return new URL(url).host;
      });
  }

  /** Runs the blocks in one shell, which stops at the first failure, and gives what each wrote. */
  async function run(...blocks: string[]): Promise<string[]> {
    const script = `exec 2>&1; set -eo pipefail; shopt -s expand_aliases\n${blocks.map(redirect).join("\nprintf '\\0'\n")}`;
    const variables = { KEY: key, TOOLYARD_KEY: key, TOOLYARD_URL: urls.agent, TMPDIR: folder.path };
    const options = { cwd: folder.path, env: { ...process.env, ...variables } };
    const { stdout } = await promisify(execFile)("bash", ["-c", script], options).catch((error) => {
      throw new Error(`An example ended with ${error.code}:\n${error.stdout}`);
    });
    return stdout.split("\0");
  }

  return { key, path: folder.path, write, run, [Symbol.asyncDispose]: () => folder.remove() };
}
