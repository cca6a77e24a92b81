import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { checkFolders } from "./folders.ts";

const LAYERS = [["index.ts"], ["left", "right"], ["base"]];
const ORDERLY = {
  "index.ts": 'import { a } from "./left/a.ts";\nimport { c } from "./base/c.ts";',
  "left/a.ts": 'import "./deep/d.ts";\nimport manifest from "../../package.json" with { type: "json" };',
  "left/deep/d.ts": 'import type { C } from "../../base/c.ts";',
  "right/b.ts": "",
  "base/c.ts": "",
  "base/c.test.ts": 'import "../index.ts";',
};

function folderWith(files: Record<string, string>) {
  const folder = mkdtempSync(join(tmpdir(), "layers-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), text);
  }
  return folder;
}

test("imports that point down, or stay in their folder, pass", () => {
  expect(checkFolders(folderWith(ORDERLY), LAYERS)).toEqual([]);
});

test.for([
  ["base/c.ts", 'import { a } from "../left/a.ts";', "left is not below base"],
  ["base/c.ts", 'import type {\n  A,\n} from "../left/a.ts";', "left is not below base"],
  ["base/c.ts", 'export * from "../index.ts";', "index.ts is not below base"],
  ["base/c.ts", 'import "../left/a.ts";', "left is not below base"],
  ["base/c.ts", 'type A = import("../left/a.ts").A;', "left is not below base"],
  ["left/deep/d.ts", 'await import("../../right/b.ts");', "right is not below left"],
  ["extra/e.ts", "", "extra is in no layer"],
])("%s with %j fails", ([path, text, fault]) => {
  expect(checkFolders(folderWith({ ...ORDERLY, [path]: text }), LAYERS)).toEqual([expect.stringContaining(fault)]);
});

test("the command fails for a backward import, and for a service that has no layers", () => {
  const cwd = folderWith({
    "services/execution/src/output/output.ts": 'import type { Worker } from "../queue/worker.ts";',
    "services/new/package.json": '{"name": "new"}',
  });
  const { status, stderr } = spawnSync(process.execPath, [join(import.meta.dirname, "../check-layers.ts")], { cwd });
  expect(status).toBe(1);
  expect(String(stderr)).toContain("queue is not below output");
  expect(String(stderr)).toContain("services/new has no layers");
});
