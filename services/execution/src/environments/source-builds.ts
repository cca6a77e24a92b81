import { createWriteStream, existsSync } from "node:fs";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import type { Sandboxes } from "@toolyard/sandbox";
import { BUILD_TIMEOUT_SECONDS } from "@toolyard/tools";
import { JobSandbox, type Run } from "../commands/job-sandbox.ts";
import { ownTimeLimit } from "../commands/verdicts.ts";
import type { Grant } from "../network/grants.ts";

const WHEEL_NAME = /^[\w.+!-]{1,200}\.whl$/;

/** The requirement that uv could not meet with a wheel, if that is why it failed. */
export function sourceOnlyIn(log: string): string | undefined {
  return /(?<=\s)([A-Za-z0-9][\w.=<>!~,+*-]*) ha(?:s|ve) no (?:usable )?wheels/.exec(log.replace(/\s+/g, " "))?.[1];
}

/** Builds a wheel into the folder. That runs the package's own code, so it happens in a sandbox. */
export async function buildWheel(
  sandboxes: Sandboxes,
  run: Run,
  grant: Grant,
  requirement: string,
  folder: string,
): Promise<boolean> {
  run.output.note(`Building ${requirement} from its source.`);
  using sandbox = await sandboxes.open();
  using builder = new JobSandbox(sandbox, run);
  const { exitCode } = await builder.run(
    {
      argv: ["python", "-m", "pip", "wheel", "--no-deps", "--wheel-dir", ".", "--", requirement],
      variables: grant.variables,
    },
    { stdin: "", grantee: grant, time: ownTimeLimit(BUILD_TIMEOUT_SECONDS) },
  );
  if (exitCode !== 0) return false;
  const { folderBytes } = run.limits;
  let isBuilt = false;
  const wheel = { what: "changed_files", maxFiles: 1, maxFileBytes: folderBytes, maxTotalBytes: folderBytes } as const;
  const isWhole = await builder.collect(wheel, async ({ path }, content) => {
    isBuilt = WHEEL_NAME.test(path) && !existsSync(join(folder, path));
    // "wx" follows no link, and replaces nothing.
    if (isBuilt) await pipeline(content, createWriteStream(join(folder, path), { flags: "wx", mode: 0o644 }));
  });
  return isBuilt && isWhole !== undefined;
}
