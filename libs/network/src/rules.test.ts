import * as fc from "fast-check";
import { expect, test } from "vitest";
import { allows } from "./reach.ts";
import { formatEndpoint, parseRule, parseRules, plainHost, ruleForUrl } from "./rules.ts";

const OPTIONS = { seed: 1, numRuns: 500 };

const port = fc.integer({ min: 1, max: 65_534 });
/** Not the obsolete `::1.2.3.4`, which ipaddr.js takes for an IPv4 address and URLs do not. */
const ipV6 = fc.ipV6().filter((address) => !/^::\d+\./.test(address));
const host = fc.oneof(fc.domain(), fc.ipV4(), ipV6);

test("the rule that a refusal suggests allows that destination, and no other port", async () => {
  const property = fc.property(host, port, (written, port) => {
    const host = plainHost(written);
    const rules = parseRules([formatEndpoint(host, port)]);
    expect([allows(rules, { host, port }), allows(rules, { host, port: port + 1 })]).toEqual([true, false]);
  });
  await fc.assert(property, OPTIONS);
});

test("a URL's rule allows its host, however either is spelt", async () => {
  const property = fc.property(host, port, (host, port) => {
    const rules = parseRules([ruleForUrl(`https://${formatEndpoint(host, port)}/path`)]);
    expect(allows(rules, { host: plainHost(host.toUpperCase()), port })).toBe(true);
  });
  await fc.assert(property, OPTIONS);
});

test("a wildcard allows the names under its domain, and none that only look like them", async () => {
  const property = fc.property(fc.domain(), fc.domain(), (domain, other) => {
    const rules = parseRules([`*.${domain}:443`]);
    const hosts = [`${other}.${domain}`, domain, `x${domain}`, `a.${domain}.under.example`];
    expect(hosts.filter((host) => allows(rules, { host, port: 443 }))).toEqual([hosts[0]]);
  });
  await fc.assert(property, OPTIONS);
});

test("any text is refused, or is a rule that reads the same when written out", async () => {
  const unit = fc.constantFrom(..."aF01.:/*-_%ü。", "::", "ffff:", "10.0.0.1", "/8", "xn--");
  const texts = fc.string({ unit, maxLength: 6 }).chain((it) => fc.constantFrom(`${it}:80`, `[${it}]:80`));
  const rules = parseRules(await fc.sample(texts, { seed: 1, numRuns: 20_000 }));
  expect(rules.length).toBeGreaterThan(500);
  for (const { host, port } of rules) expect(parseRule(formatEndpoint(host, port))).toMatchObject({ host, port });
});
