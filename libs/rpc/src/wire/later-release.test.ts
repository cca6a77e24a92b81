import { caseResultSchema } from "@toolyard/jobs";
import { expect, test } from "vitest";
import { wireTypeOf } from "./from-schema.ts";

test("a later registry's unknown enum values are read as they are on the bus", () => {
  const type = wireTypeOf(caseResultSchema, "CaseResult");
  const html = { type: "html", text: "<b>" };
  const block = { exit_code: 1, wall_ms: 1, cpu_ms: 1, peak_memory_bytes: 1, limit_hit: "memory" };
  const known = { status: "timed_out", exit_code: 1, output: "", files: [], blocks: [block] };
  const sent = type.encode({ ...known, results: [{ type: "image", mime_type: "image/png", filename: "a" }, html] });
  // Protobuf gives a value that it has no name for as its number.
  const later = JSON.stringify(sent).replace(/"\w+_(TIMED_OUT|MEMORY|IMAGE_PNG)"/g, "99");
  expect(type.decode(JSON.parse(later))).toEqual({
    ...known,
    status: "failed",
    blocks: [{ ...block, limit_hit: null }],
    results: [html],
  });
});
