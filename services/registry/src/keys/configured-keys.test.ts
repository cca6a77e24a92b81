import { mkdtempDisposableSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseSettings } from "@toolyard/settings";
import { expect, test } from "vitest";
import { keySettings } from "./configured-keys.ts";

const read = (value) => parseSettings(keySettings, { H2OGPT_H2OGPT_API_KEYS: value }).H2OGPT_H2OGPT_API_KEYS;

test.each(['["a-1", "0123"]', "['a-1','0123',]", "[a-1, 0123]", " a-1, 0123,\n", '["a-1", "", "0123"]'])(
  "%j is a list of keys",
  (value) => expect(read(value)).toEqual(["a-1", "0123"]),
);

test("an empty list holds no key", () => expect(read("[]")).toEqual([]));

test("a path is read, as a Windows editor saves it too", () => {
  using folder = mkdtempDisposableSync(join(tmpdir(), "keys-"));
  writeFileSync(join(folder.path, "keys"), '\uFEFF[\r\n\t"a-1",\r\n\t"b,2"\r\n]\r\n');
  expect(read(join(folder.path, "keys"))).toEqual(["a-1", "b,2"]);
});

test.each(["/no/such/hunter2", "hunter2.json", '["hunter2"', '[["hunter2"]]'])("%j is refused, unquoted", (value) => {
  expect(() => read(value)).toThrow("H2OGPT_H2OGPT_API_KEYS");
  expect(() => read(value)).not.toThrow("hunter2");
});
