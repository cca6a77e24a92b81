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

test.for([
  ["data.tar.gz", "data-2.tar.gz"],
  ["v1.2.csv", "v1.2-2.csv"],
  ["Makefile", "Makefile-2"],
  [".env", ".env-2"],
])("a second %s is %s", async ([name, second]) => {
  await using folder = await mkdtempDisposable(join(tmpdir(), "toolyard-"));
  await saveInside(folder.path, name, "first");
  expect(await saveInside(folder.path, name, "second")).toBe(join(folder.path, second));
});
