import { createWriteStream, existsSync } from "node:fs";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { BUILD_TIMEOUT_SECONDS } from "@toolyard/tools";
import type { Attempt, RunContext } from "../jobs/attempt.ts";
import { buildGrant } from "../network/grants.ts";

const SCRIPT = "/tmp/.build.sh";
const WHEEL_NAME = /^[\w.+!-]{1,200}\.whl$/;

/** The requirement that uv could not meet with a wheel, if that is why it failed. */
export function sourceOnlyIn(log: string): string | undefined {
  return /(?<=\s)([A-Za-z0-9][\w.=<>!~,+*-]*) ha(?:s|ve) no (?:usable )?wheels/.exec(log.replace(/\s+/g, " "))?.[1];
}

/** Builds a wheel into the folder. That runs the package's own code, so it happens in a job's sandbox. */
export async function buildWheel(
  context: RunContext,
  attempt: Attempt,
  requirement: string,
  folder: string,
  signal: AbortSignal,
): Promise<boolean> {
  const { settings, templates } = context;
  const { output, network } = attempt;
  const grant = buildGrant(settings);
  output.note(`Building ${requirement} from its source.`);
  using sandbox = await templates.take([]);
  sandbox.write(SCRIPT, Buffer.from('python -m pip wheel --no-deps --wheel-dir . -- "$REQUIREMENT"'));
  const ending = await sandbox.run({
    program: "bash",
    script: SCRIPT,
    stdin: "",
    variables: { ...grant.variables, REQUIREMENT: requirement },
    network: network.accessFor(grant, output),
    timeoutMs: BUILD_TIMEOUT_SECONDS * 1000,
    signal,
    onOutput: (bytes) => output.write(bytes),
  });
  if (ending.kind !== "ended" || ending.status !== 0) return false;
  const bytes = settings.TOOLYARD_JOB_FOLDER_BYTES;
  let isBuilt = false;
  const collection = await sandbox.collect(
    { files: 1, file_bytes: bytes, total_bytes: bytes },
    async ({ path }, content) => {
      isBuilt = WHEEL_NAME.test(path) && !existsSync(join(folder, path));
      // "wx" follows no link, and replaces nothing.
      if (isBuilt) await pipeline(content, createWriteStream(join(folder, path), { flags: "wx", mode: 0o644 }));
      else for await (const _ of content);
    },
  );
  return isBuilt && collection !== undefined;
}
