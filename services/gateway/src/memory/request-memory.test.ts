import { expect, test } from "vitest";
import { RequestMemory } from "./request-memory.ts";

const { signal } = new AbortController();
const settings = { TOOLYARD_GATEWAY_BUFFER_BYTES: 2e6, TOOLYARD_MAX_REQUESTS_PER_KEY: 2 };

test("a key's open requests and unread answers are limited, until they end", () => {
  const memory = new RequestMemory(settings);
  const [first, second] = [memory.open("a", signal), memory.open("a", signal)];
  expect(() => memory.open("a", signal)).toThrow("TOOLYARD_MAX_REQUESTS_PER_KEY");
  first.countAnswer(1e6, true);
  expect(() => second.countAnswer(1e6, true)).toThrow("waiting to be read");
  memory.open("b", signal).countAnswer(1e6, true);
  first[Symbol.dispose]();
  memory.open("a", signal).countAnswer(1e6, true);
});

test("a batch that asks for more than its key's share is refused, and does not wait for itself", async () => {
  const account = new RequestMemory(settings).open("a", signal);
  const takes = await Promise.allSettled([1, 2, 3].map(() => account.reserve("results", 200_000)));
  expect(takes.map(({ status }) => status)).toEqual(["fulfilled", "fulfilled", "rejected"]);
});
