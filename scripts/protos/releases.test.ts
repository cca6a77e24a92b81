import { mkdirSync, mkdtempDisposableSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { z } from "zod";
import { method } from "../../libs/rpc/src/contract.ts";
import { loadContract, loadInternalProtos } from "../../libs/rpc/src/definitions.ts";
import { renderProtos } from "./render.ts";

/** A release whose one method takes these fields. Its .proto files are made from those of the release before. */
function release(fields, before = { texts: [] }) {
  const contract = { name: "toolyard.registry.v1.PetService", methods: { Add: method(fields, {}) } };
  const files = renderProtos([contract], before.texts);
  using folder = mkdtempDisposableSync(join(tmpdir(), "protos-"));
  for (const [path, text] of files) {
    mkdirSync(dirname(join(folder.path, path)), { recursive: true });
    writeFileSync(join(folder.path, path), text);
  }
  const { Add } = loadContract(contract, loadInternalProtos(folder.path));
  return { texts: [...files.values()], write: Add.requestSerialize, read: Add.requestDeserialize };
}

const ball = z.object({ type: z.literal("ball"), size: z.int() });
const rope = z.object({ type: z.literal("rope"), length: z.int() });

test("neighbouring releases read each other's messages, and pass over what they do not know", () => {
  const older = release({
    name: z.string(),
    kind: z.enum(["cat", "dog"]).optional(),
    toys: z.array(z.discriminatedUnion("type", [ball])),
  });
  const newer = release(
    {
      is_tame: z.boolean().default(true),
      toys: z.array(z.discriminatedUnion("type", [rope, ball])),
      kind: z.enum(["bird", "dog", "cat"]).optional(),
      name: z.string(),
    },
    older,
  );
  const toys = [
    { type: "rope", length: 2 },
    { type: "ball", size: 3 },
  ];
  const known = { name: "Bo", toys: toys.slice(1) };
  expect(older.read(newer.write({ is_tame: false, toys, kind: "bird", name: "Bo" }))).toStrictEqual(known);
  expect(newer.read(older.write({ ...known, kind: "cat" }))).toStrictEqual({ ...known, kind: "cat", is_tame: true });
});

test("the number of a field that has gone is never given to another", () => {
  const first = release({ name: z.string(), owner: z.string() });
  const second = release({ name: z.string() }, first);
  const third = release({ name: z.string(), colour: z.string().optional() }, second);
  expect(third.read(first.write({ name: "Bo", owner: "Al" }))).toStrictEqual({ name: "Bo" });
});

test("a field cannot change its type", () => {
  const first = release({ age: z.int() });
  expect(() => release({ age: z.number() }, first)).toThrow("AddRequest.age was int64 and is now double");
  expect(() => release({ age: z.array(z.int()) }, first)).toThrow("is now repeated int64");
});
