import { expect, test } from "vitest";
import { z } from "zod";
import { addressesEventSchema } from "./addresses.ts";
import { completedEventSchema, executorEventSchema, outputEventSchema, startedEventSchema } from "./events.ts";
import { jobMessageSchema } from "./job-message.ts";
import { tolerant } from "./tolerant.ts";

test("every event has a tolerant form, which an enum without a fallback would prevent", () => {
  const all = [startedEventSchema, outputEventSchema, completedEventSchema, executorEventSchema, addressesEventSchema];
  for (const schema of all) expect(() => tolerant(schema)).not.toThrow();
  expect(() => tolerant(z.object({ list: z.array(z.enum(["a", "b"]).optional()) }))).toThrow("a, b has no fallback");
});

test("a job's unknown fields are passed over at every depth, and the strict schema still refuses them", () => {
  const upload = { bundle: "0".repeat(64), filename: "a.py", pins: [] };
  const jobs = (more: object) => [
    { blocks: [{ language: "sh", code: "", ...more }], cases: [{ stdin: "", ...more }], limits: more },
    { call: { tool: "t", arguments: { kept: { too: 1 } }, ...more } },
    { build: { tool: "t", draft: "d", ...more } },
    { inspect: { upload: { ...upload, ...more }, targets: [{ name: "n", ...more }], ...more } },
  ];
  for (const [index, later] of jobs({ later: true }).entries()) {
    const known = jobMessageSchema.parse({ id: "a", ...jobs({})[index] });
    expect(tolerant(jobMessageSchema).parse({ id: "a", later: true, ...later })).toEqual(known);
    expect(z.validate(jobMessageSchema, { id: "a", ...later })).toBe(false);
  }
});

test.each([
  { call: { tool: 7 } },
  { call: { tool: "t" }, stdin: "only for blocks" },
  { call: { tool: "t" }, v: 2 },
  { a_later_kind: {} },
])("a job that cannot be run as it was meant is not read: %j", (job) => {
  expect(z.validate(tolerant(jobMessageSchema), { id: "a", ...job })).toBe(false);
});
