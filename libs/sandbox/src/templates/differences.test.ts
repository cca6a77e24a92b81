import { mkdirSync, mkdtempDisposableSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { findDifferences } from "./differences.ts";

const release = (name: string, version: number, entryPoints = "") => ({
  [`${name}/__init__.py`]: "",
  [`${name}-${version}.dist-info/RECORD`]: `${name}/__init__.py,,\n${name}-${version}.dist-info/RECORD,,\n`,
  [`${name}-${version}.dist-info/entry_points.txt`]: entryPoints,
});
const PLUG_IN = "[console_scripts]\na = a:main\n\n[pydantic]\nb = b:plugin\n";

async function differencesOf(own: Record<string, string>) {
  using root = mkdtempDisposableSync(join(tmpdir(), "toolyard-"));
  const defaults = { ...release("kept", 1, PLUG_IN), ...release("raised", 1) };
  for (const [folder, files] of Object.entries({ own, defaults })) {
    for (const [path, content] of Object.entries(files)) {
      mkdirSync(dirname(join(root.path, folder, path)), { recursive: true });
      writeFileSync(join(root.path, folder, path), content);
    }
  }
  return await findDifferences(join(root.path, "own"), join(root.path, "defaults"));
}

test("new packages and other versions differ, and the default version does not", async () => {
  const { names, hasHooks } = await differencesOf({
    ...release("kept", 1, PLUG_IN),
    ...release("raised", 2),
    ...release("added", 1, "[console_scripts]\na = a:main\n"),
    "single.cpython-313-x86_64-linux-gnu.so": "",
  });
  expect(["kept", "raised", "added", "single"].map((name) => names.has(name))).toEqual([false, true, true, true]);
  expect(hasHooks).toBe(false);
});

test.for([release("added", 1, PLUG_IN), { "patch.pth": "import patch" }])("hooks are found: %#", async (own) => {
  expect((await differencesOf(own)).hasHooks).toBe(true);
});
