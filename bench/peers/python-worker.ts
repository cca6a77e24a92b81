import { spawn } from "node:child_process";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { Execute, PeerSetting } from "./protocol.ts";

interface Answer {
  id: number;
  output: string;
  error?: string;
}

/** Starts a script of python/, and speaks to it in lines of JSON. Answers may come in any order. */
export function pythonWorker(script: string, { python, libraries, home }: PeerSetting): Execute {
  const child = spawn(python, [join(import.meta.dirname, "python", script)], {
    cwd: home,
    // The sandbox's packages come first, so that a peer's own never replace them.
    env: { ...process.env, PYTHONPATH: [process.env.PYTHONPATH, libraries].filter(Boolean).join(":") },
  });
  const waiting = new Map<number, PromiseWithResolvers<string>>();
  let [lastId, complaints] = [0, ""];
  let ended: Error | undefined;

  child.stderr.on("data", (text: Buffer) => {
    complaints = (complaints + text).slice(-2000);
  });
  // A write to a worker that has ended fails, and "close" gives the better reason.
  child.stdin.on("error", () => {});
  child.on("close", (code, signal) => {
    ended = new Error(`${script} ended with ${code ?? signal}: ${complaints}`);
    for (const { reject } of waiting.values()) reject(ended);
  });
  createInterface(child.stdout).on("line", (line) => {
    const { id, output, error }: Answer = JSON.parse(line);
    if (error) waiting.get(id)?.reject(new Error(error));
    else waiting.get(id)?.resolve(output);
    waiting.delete(id);
  });

  return (request) => {
    if (ended) return Promise.reject(ended);
    const answer = Promise.withResolvers<string>();
    waiting.set(++lastId, answer);
    child.stdin.write(`${JSON.stringify({ id: lastId, ...request })}\n`);
    return answer.promise;
  };
}
