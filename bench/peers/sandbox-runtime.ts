import { execFile } from "node:child_process";
import { mkdtempDisposableSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { promisify } from "node:util";
import type { Execute, PeerSetting } from "./protocol.ts";

/** The part of its API that is used. The package is not among the project's, so its own types are out of reach. */
interface SandboxManager {
  initialize(config: object): Promise<void>;
  wrapWithSandboxArgv(command: string): Promise<{ argv: [string, ...string[]]; env: NodeJS.ProcessEnv }>;
  cleanupAfterCommand(): void;
}

/** As a library, with its proxies started once. Its command line would start Node and the proxies for every job. */
export async function openSandboxRuntime({ python, libraries, home }: PeerSetting): Promise<Execute> {
  const entry = createRequire(`${libraries}/`).resolve("@anthropic-ai/sandbox-runtime");
  const manager: SandboxManager = (await import(entry)).SandboxManager;
  await manager.initialize({
    network: { allowedDomains: [], deniedDomains: [] },
    filesystem: { denyRead: [], allowWrite: [home], denyWrite: [] },
  });
  return async ({ code }) => {
    using folder = mkdtempDisposableSync(join(home, "job-"));
    writeFileSync(join(folder.path, "main.py"), code);
    const { argv, env } = await manager.wrapWithSandboxArgv(`'${python}' main.py`);
    try {
      return (await promisify(execFile)(argv[0], argv.slice(1), { cwd: folder.path, env })).stdout;
    } finally {
      manager.cleanupAfterCommand();
    }
  };
}
