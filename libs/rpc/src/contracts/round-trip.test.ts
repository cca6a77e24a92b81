import { parseExact } from "@toolyard/exact-json";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { z } from "zod";
import { loadContract } from "../definitions.ts";
import { internalContracts } from "./index.ts";

const pieces = fc.constantFrom("a", "\0", "\ud800", "\udfff", "\uffff", "\ufeff", '"', "雪", "😀", "x".repeat(50));
const text = fc.oneof(fc.string({ unit: pieces, maxLength: 4 }), fc.constant("__proto__"));
const usersJson = fc
  .constantFrom("{}", '{"9":1.0,"1":9007199254740993,"__proto__":[null,"\\ud800\\u0000"]}')
  .map(parseExact);

/** Any value of the type that a schema gives. */
function valuesOf(schema, depth = 0) {
  const { def, values } = schema._zod;
  const inner = (it) => valuesOf(it, depth);
  const makers = {
    string: () => text,
    number: () => (schema.format ? fc.oneof(fc.nat(1), fc.maxSafeInteger()) : fc.double({ noNaN: true, min: 0 })),
    boolean: () => fc.boolean(),
    null: () => fc.constant(null),
    unknown: () => usersJson,
    custom: () => fc.uint8Array().map((bytes) => Buffer.from(bytes)),
    enum: () => fc.constantFrom(...values),
    literal: () => fc.constantFrom(...values),
    union: () => fc.oneof(...def.options.map(inner)),
    array: () => fc.array(inner(def.element), { maxLength: 2 }),
    record: () => fc.array(fc.tuple(text, inner(def.valueType)), { maxLength: 2 }).map(Object.fromEntries),
    nullable: () => fc.option(inner(def.innerType), { freq: 3 }),
    optional: () => inner(def.innerType),
    default: () => inner(def.innerType),
    pipe: () => inner(def.out instanceof z.ZodTransform ? def.in : def.out),
    lazy: () => (depth < 2 ? valuesOf(def.getter(), depth + 1) : text),
    object() {
      const fields = Object.entries(def.shape);
      const requiredKeys = fields.filter(([, it]) => !(it instanceof z.ZodOptional)).map(([key]) => key);
      const model = Object.fromEntries(fields.map(([key, it]) => [key, inner(it)]));
      return fc.record(model, { requiredKeys, noNullPrototype: true });
    },
  };
  return makers[def.type]();
}

test.for(internalContracts)("every message of $name arrives as it was sent", (contract) => {
  const service = loadContract(contract);
  for (const [name, method] of Object.entries(contract.methods)) {
    for (const side of ["request", "response"]) {
      const property = fc.property(valuesOf(method[side]), (sent) => {
        const arrived = service[name][`${side}Deserialize`](service[name][`${side}Serialize`](sent));
        expect(JSON.stringify(arrived), `${name}'s ${side}`).toBe(JSON.stringify(sent));
      });
      fc.assert(property, { seed: 1, numRuns: 40 });
    }
  }
});
