import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { ROOT, setUp } from "../../scripts/set-up/launch.js";
import { until } from "./until.ts";

/** The command without its launcher, so that `pid` is the process that hosts the services. */
export const TOOLYARD = ["node", join(ROOT, "apps/cli/src/main.ts")];

/** The first start on a machine also builds the default Python environment. */
const READY_TIMEOUT_MS = 600_000;

/** A developer's own settings must not point a test at real data. */
const OWN_SETTING = /^(H2OGPT_|OTEL_|TOOLYARD_(?!CACHE$|RUNTIME$|NATS_SERVER$|CONSOLE_FOLDER$))/;

export type Settings = Record<string, string | undefined>;

/** Starts a command, such as `[...TOOLYARD, "serve", "gateway"]`, in a process group of its own, as a shell would. */
export async function spawnToolyard(command: string[], settings: Settings = {}) {
  const inherited = Object.entries(await setUp()).filter(([name]) => !OWN_SETTING.test(name));
  const child = spawn("setpriv", ["--pdeathsig", "TERM", ...command], {
    cwd: ROOT,
    env: { ...Object.fromEntries(inherited), ...settings },
    stdio: ["ignore", "pipe", "pipe"],
    detached: true,
  });
  const written = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"] as const) {
    child[name].setEncoding("utf8").on("data", (text) => {
      written[name] += text;
    });
  }
  const exited: Promise<number | string> = once(child, "close").then(([code, signal]) => code ?? signal);
  const isReady = () => written.stdout.includes(" is ready.");
  const stop = (signal: NodeJS.Signals = "SIGTERM") => {
    child.kill(signal);
    return exited;
  };
  return {
    pid: child.pid as number,
    stdout: () => written.stdout,
    /** All of stderr so far: JSON log lines, and any message about a failed start. */
    logs: () => written.stderr,
    /** The exit code, or the name of the signal that ended it. */
    exited,
    async ready() {
      await until(() => isReady() || child.stderr.closed, { timeoutMs: READY_TIMEOUT_MS });
      if (!isReady()) throw new Error(`Toolyard ended with ${await exited} before it was ready:\n${written.stderr}`);
    },
    stop,
    signal: (signal: NodeJS.Signals) => void child.kill(signal),
    [Symbol.asyncDispose]: async () => void (await stop()),
  };
}
