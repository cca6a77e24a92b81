import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { KeyCache } from "./key-cache.ts";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

function cacheWithPendingLookUps() {
  const lookUps = [];
  const cache = new KeyCache(() => lookUps[lookUps.push(Promise.withResolvers()) - 1].promise);
  const load = (key) => {
    const answer = cache.authenticate("secret");
    lookUps.at(-1).resolve(key);
    return answer;
  };
  return { cache, lookUps, load };
}

test("requests that arrive together share one look-up, and later ones need none", async () => {
  const { cache, lookUps, load } = cacheWithPendingLookUps();
  await Promise.all([cache.authenticate("secret"), load({ id: "a" })]);
  expect(await cache.authenticate("secret")).toEqual({ id: "a" });
  expect(lookUps).toHaveLength(1);
});

test("a key in use is renewed without a request waiting", async () => {
  const { cache, lookUps, load } = cacheWithPendingLookUps();
  await load({ id: "old" });
  vi.advanceTimersByTime(25_000);
  expect(await cache.authenticate("secret")).toEqual({ id: "old" });
  lookUps[1].resolve({ id: "new" });
  await vi.advanceTimersByTimeAsync(10_000);
  expect(await cache.authenticate("secret")).toEqual({ id: "new" });
  expect(lookUps).toHaveLength(2);
});

test("no answer is trusted past 30 s, and a failure is not remembered", async () => {
  const { cache, lookUps, load } = cacheWithPendingLookUps();
  await load({ id: "a" });
  vi.advanceTimersByTime(30_000);
  const refused = cache.authenticate("secret");
  lookUps[1].reject(new Error("down"));
  await expect(refused).rejects.toThrow("down");
  expect(await load({ id: "b" })).toEqual({ id: "b" });
});

test("a renewal from before a change does not bring the key back", async () => {
  const { cache, lookUps, load } = cacheWithPendingLookUps();
  await load({ id: "a" });
  vi.advanceTimersByTime(25_000);
  await cache.authenticate("secret");
  cache.clear();
  lookUps[1].resolve({ id: "stale" });
  await vi.advanceTimersByTimeAsync(0);
  expect(await load({ id: "fresh" })).toEqual({ id: "fresh" });
});

test("a remembered key stops working the moment it expires", async () => {
  const { cache, load } = cacheWithPendingLookUps();
  await load({ expires_at: Date.now() / 1000 + 5 });
  vi.advanceTimersByTime(5001);
  await expect(cache.authenticate("secret")).rejects.toThrow("expired");
});
