import * as fc from "fast-check";
import { expect, test } from "vitest";
import { judge, parseRule, parseRules, plainHost } from "./index.ts";

const PUBLIC = "93.184.215.14";
const verdict = (rules: string[], host: string, port: number, ...resolved: string[]) =>
  judge(
    parseRules(rules),
    { host: plainHost(host), port },
    resolved,
    (address, at) => `${address}:${at}` === "10.0.0.9:4222",
  );

test.for([
  [["API.example.com.:443"], "api.example.com", 443, PUBLIC, true],
  [["bücher.example:443"], "xn--bcher-kva.example", 443, PUBLIC, true],
  [["api.example.com:443"], "api.example.com", 80, PUBLIC, "api.example.com:80"],
  [["*.example.com:443"], "a.b.example.com", 443, PUBLIC, true],
  [["*.example.com:443"], "example.com", 443, PUBLIC, "example.com:443"],
  [["*.example.com:443"], "badexample.com", 443, PUBLIC, "badexample.com:443"],
  [["example.com:443"], PUBLIC, 443, PUBLIC, `${PUBLIC}:443`],
  [["db.internal:5432"], "db.internal", 5432, "10.0.0.5", "10.0.0.5:5432"],
  [["db.internal:5432", "10.0.0.0/8:5432"], "db.internal", 5432, "10.0.0.5", true],
  [["db.internal:5432", "10.0.0.0/8:80"], "db.internal", 5432, "10.0.0.5", "10.0.0.5:5432"],
  [["*:80", "0.0.0.0/0:80"], "169.254.169.254", 80, "169.254.169.254", "169.254.169.254:80"],
  [["*:80"], "evil.example", 80, "::ffff:127.0.0.1", "127.0.0.1:80"],
  [["*:80"], "evil.example", 80, "64:ff9b::a00:5", "[64:ff9b::a00:5]:80"],
  [["*:80", "0.0.0.0:80"], "evil.example", 80, "0.0.0.0", "0.0.0.0:80"],
  [["*:80"], "127.0.0.1", 80, "127.0.0.1", "localhost:80"],
  [["127.0.0.1:80"], "::1", 80, "127.0.0.1", true],
  [["[fd00::/8]:80"], "fd00::5", 80, "fd00::5", true],
])("%j to %s:%i at %s", ([rules, host, port, address, expected]) => {
  expect(verdict(rules, host, port, address)).toEqual(
    expected === true ? { addresses: [address] } : { missingRule: expected },
  );
});

test("no rule opens a server of the platform", () => {
  expect(verdict(["10.0.0.9:4222"], "10.0.0.9", 4222, "::ffff:10.0.0.9")).toEqual({ isPlatform: true });
});

test("names alone never reach an address that is not public", async () => {
  const ranges = [[10], [127], [0], [169, 254], [192, 168], [172, 16], [172, 31], [100, 64], [224]];
  const inner = fc
    .tuple(fc.constantFrom(...ranges), fc.ipV4())
    .map(([start, rest]) => Object.assign(rest.split("."), start).join("."));
  await fc.assert(
    fc.asyncProperty(fc.domain(), inner, fc.boolean(), async (name, address, isMapped) => {
      const resolved = [isMapped ? `::ffff:${address}` : address, PUBLIC];
      expect(verdict([`${name}:443`, "*:443", "0.0.0.0/0:443"], name, 443, ...resolved)).toEqual({
        addresses: [PUBLIC],
      });
    }),
    { seed: 7 },
  );
});

test.for([
  "example.com",
  "https://example.com:443",
  "a:0",
  "a:65536",
  "a*.com:1",
  "a b:1",
  ":1",
  "10.0.0.0/33:1",
  "0x7f.1:80",
  "2130706433:80",
  "::1:80",
])("%s is no rule", (text) => expect(parseRule(text)).toBeUndefined());
