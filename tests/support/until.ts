import { setTimeout } from "node:timers/promises";

/** Waits until the condition gives something truthy, and returns that. An error in the condition ends the wait. */
export async function until<T>(condition: () => T | Promise<T>, { timeoutMs = 30_000 } = {}) {
  const deadline = performance.now() + timeoutMs;
  for (;;) {
    const value = await condition();
    if (value) return value;
    if (performance.now() > deadline) throw new Error(`Still false after ${timeoutMs} ms: ${condition}`);
    await setTimeout(20);
  }
}
