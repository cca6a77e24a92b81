import { mkdtempDisposable, readdir, readFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, test } from "vitest";
import { saveInside } from "./local-files.ts";

async function* brokenDownload() {
  yield Buffer.from("half");
  throw new Error("The connection broke.");
}

test("a download that breaks leaves the file that it was to replace, and nothing else", async () => {
  await using folder = await mkdtempDisposable(join(tmpdir(), "toolyard-"));
  const path = await saveInside(folder.path, "report.txt", "old");
  await expect(saveInside(folder.path, "report.txt", brokenDownload(), { replace: true })).rejects.toThrow("broke");
  expect(await readdir(folder.path)).toEqual(["report.txt"]);
  expect(await readFile(path, "utf8")).toBe("old");
});
