import { setImmediate } from "node:timers/promises";
import { expect, test } from "vitest";
import { Budget } from "./budget.ts";
import { RequestMemory } from "./request-memory.ts";

const { signal } = new AbortController();
const isSettled = (promise) => Promise.race([promise.then(() => true), setImmediate(false)]);

test("a key waits at its share, in order, while another key does not", async () => {
  const budget = new Budget(100);
  const first = await budget.take("a", 20, signal);
  const [large, small] = [budget.take("a", 25, signal), budget.take("a", 1, signal)];
  expect(await isSettled(Promise.race([large, small]))).toBe(false);
  await budget.take("b", 25, signal);
  expect([budget.isWantedFrom("a"), budget.isWantedFrom("b")]).toEqual([true, false]);
  first[Symbol.dispose]();
  expect([await isSettled(large), await isSettled(small)]).toEqual([true, false]);
});

test("all keys together stay within the budget, and a waiter that leaves takes nothing", async () => {
  const budget = new Budget(100);
  const [huge] = await Promise.all(["a", "b"].map((key) => budget.take(key, 1000, signal)));
  const leaving = new AbortController();
  const [left, next] = [budget.take("c", 50, leaving.signal), budget.take("d", 50, signal)];
  expect(await isSettled(next)).toBe(false);
  leaving.abort(new Error("left"));
  await expect(left).rejects.toThrow("left");
  huge[Symbol.dispose]();
  expect(await isSettled(next)).toBe(true);
});

test("a key's open requests and unread answers are limited, until they end", () => {
  const memory = new RequestMemory({ TOOLYARD_GATEWAY_BUFFER_BYTES: 4e6, TOOLYARD_MAX_REQUESTS_PER_KEY: 2 });
  const [first, second] = [memory.open("a", signal), memory.open("a", signal)];
  expect(() => memory.open("a", signal)).toThrow("TOOLYARD_MAX_REQUESTS_PER_KEY");
  first.countAnswer(1e6, true);
  expect(() => second.countAnswer(1e6, true)).toThrow("waiting to be read");
  memory.open("b", signal).countAnswer(1e6, true);
  first[Symbol.dispose]();
  memory.open("a", signal).countAnswer(1e6, true);
});
