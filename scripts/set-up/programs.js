import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { constants } from "node:os";
import { delimiter, join } from "node:path";

/** A failure whose message tells the user what to do. */
export class SetUpError extends Error {}

/** @type {NodeJS.Signals[]} */
const FORWARDED_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"];

/**
 * @param {string} name
 * @returns {string | undefined}
 */
export function findProgram(name) {
  const folders = process.env.PATH?.split(delimiter) ?? [];
  return folders.map((folder) => join(folder, name)).find((path) => existsSync(path));
}

/**
 * Runs a program to its end. It gets this process's signals, and SIGTERM if this process is killed.
 *
 * @param {string} program
 * @param {string[]} args
 * @param {import("node:child_process").SpawnOptions} options
 * @returns {Promise<number>} the exit code, as a shell would give it
 */
export async function run(program, args, options) {
  const child = spawn("setpriv", ["--pdeathsig", "TERM", program, ...args], options);
  /** @param {NodeJS.Signals} signal */
  const forward = (signal) => void child.kill(signal);
  for (const signal of FORWARDED_SIGNALS) process.on(signal, forward);
  await once(child, "exit");
  for (const signal of FORWARDED_SIGNALS) process.off(signal, forward);
  return child.signalCode ? 128 + constants.signals[child.signalCode] : Number(child.exitCode);
}

/**
 * Runs an installer. Its output goes to stderr, which leaves stdout to the command that the user asked for.
 *
 * @param {string} what
 * @param {string} program
 * @param {string[]} args
 * @param {import("node:child_process").SpawnOptions} options
 */
export async function install(what, program, args, options) {
  console.error(`Installing ${what}...`);
  // micromamba can exit with 0 after a signal, with nothing installed.
  let isInterrupted = false;
  const notice = () => {
    // npm finishes its step first.
    if (!isInterrupted) console.error("Stopping...");
    isInterrupted = true;
  };
  for (const signal of FORWARDED_SIGNALS) process.on(signal, notice);
  const code = await run(program, args, { ...options, stdio: ["ignore", 2, 2] });
  for (const signal of FORWARDED_SIGNALS) process.off(signal, notice);
  if (isInterrupted) {
    console.error(`toolyard: Installing ${what} was interrupted. To finish it, run this again.`);
    process.exit(1);
  }
  if (code === 0) return;
  throw new SetUpError(`Installing ${what} did not finish. Check the network and the disk, and run this again.`);
}
