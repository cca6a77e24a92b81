import * as fc from "fast-check";
import { expect, test } from "vitest";
import { pathInsideFolder, pathOfFile, WORKING_FOLDER } from "./paths.ts";

const OPTIONS = { seed: 1, numRuns: 2000 };

test("whatever a file is named, it is placed at a plain path inside the working folder", async () => {
  const unit = fc.constantFrom("/", "\\", ".", "..", "a", "~", "C:", "\0", "\ud800", " ", WORKING_FOLDER);
  const property = fc.property(fc.string({ unit }), (filename) => {
    const path = pathOfFile({ id: "file-1", filename });
    expect(path.isWellFormed()).toBe(true);
    for (const part of path.split("/")) expect(part).not.toMatch(/^\.{0,2}$|[\0\\]/);
  });
  await fc.assert(property, OPTIONS);
});

test("each spelling of a path names the same file, and none names a file outside", async () => {
  const parts = fc.array(fc.stringMatching(/^\.?[a-c é]{1,4}$/), { minLength: 1 });
  const start = fc.constantFrom("", "./", "x/../", `${WORKING_FOLDER}/`);
  const property = fc.property(start, parts, fc.constantFrom("/", "\\", "//", "/./"), (start, parts, separator) => {
    expect(pathInsideFolder(start + parts.join(separator))).toBe(parts.join("/"));
    expect(pathInsideFolder(start + ["..", ...parts].join(separator))).toBeUndefined();
  });
  await fc.assert(property, OPTIONS);
});
