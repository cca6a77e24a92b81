import type { TestProject } from "vitest/node";
import { type Stack, startStack } from "./stack.ts";

declare module "vitest" {
  interface ProvidedContext {
    stack: Stack;
  }
}

/** Starts the one `toolyard up` that all system tests share. */
export default async function startSharedStack(project: TestProject) {
  const { urls, adminKey, pid, home, settings, stop, logs } = await startStack();
  project.provide("stack", { urls, adminKey, pid, home, settings });
  return async () => {
    const exit = await stop();
    const errors = logs()
      .split("\n")
      .filter((line) => !/^$|^\{"level":"(trace|debug|info|warn)"/.test(line));
    if (errors.length > 0) console.error(`The shared stack logged errors:\n${errors.join("\n")}`);
    if (exit === 0) return;
    process.exitCode = 1;
    console.error(`The shared stack ended with ${exit}.`);
  };
}
