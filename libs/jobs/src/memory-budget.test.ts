import { setImmediate } from "node:timers/promises";
import { expect, test } from "vitest";
import { MemoryBudget } from "./memory-budget.ts";

const { signal } = new AbortController();
const isSettled = (promise) => Promise.race([promise.then(() => true), setImmediate(false)]);

test("a key waits at its share, in order, while another key does not", async () => {
  const budget = new MemoryBudget(100);
  const first = await budget.take("a", 20, signal);
  const [large, small] = [budget.take("a", 25, signal), budget.take("a", 1, signal)];
  expect(await isSettled(Promise.race([large, small]))).toBe(false);
  await budget.take("b", 25, signal);
  expect([budget.isWantedFrom("a"), budget.isWantedFrom("b")]).toEqual([true, false]);
  first[Symbol.dispose]();
  expect([await isSettled(large), await isSettled(small)]).toEqual([true, false]);
});

test("all keys together stay within the budget, and a waiter that leaves takes nothing", async () => {
  const budget = new MemoryBudget(100);
  const [huge] = await Promise.all(["a", "b"].map((key) => budget.take(key, 1000, signal)));
  const leaving = new AbortController();
  const [left, next] = [budget.take("c", 50, leaving.signal), budget.take("d", 50, signal)];
  expect(await isSettled(next)).toBe(false);
  leaving.abort(new Error("left"));
  await expect(left).rejects.toThrow("left");
  huge[Symbol.dispose]();
  expect(await isSettled(next)).toBe(true);
});
