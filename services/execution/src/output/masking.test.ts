import * as fc from "fast-check";
import { expect, test } from "vitest";
import { Secrets, StreamMasker } from "./masking.ts";

test("a secret is masked wherever the writes and the lines break", async () => {
  const secret = fc.string({ unit: fc.constantFrom(..."abé🙂"), minLength: 2, maxLength: 8 });
  const filler = fc.string({ unit: fc.constantFrom(..."abé🙂x \n") });
  const property = fc.property(secret, fc.array(filler), fc.integer({ min: 1, max: 9 }), (value, fillers, size) => {
    const secrets = new Secrets([value]);
    const text = fillers.join([...value].join(size % 2 ? "" : "\n  "));
    const masker = new StreamMasker(secrets);
    const bytes = Buffer.from(text);
    let streamed = "";
    for (let at = 0; at < bytes.length; at += size) streamed += masker.write(bytes.subarray(at, at + size));
    streamed += masker.flush();
    expect(streamed).toBe(secrets.mask(text));
    expect(streamed.replace(/\s/g, "")).not.toContain(value);
    expect(streamed.replace(/[^x]/g, "")).toBe(text.replace(/[^x]/g, ""));
  });
  await fc.assert(property, { seed: 1, numRuns: 500 });
});

test("output that cannot be the start of a secret is not held back", () => {
  const masker = new StreamMasker(new Secrets(["zq-secret"]));
  expect([masker.write(Buffer.from("ok\n")), masker.write(Buffer.from("key zq-se"))].map(String)).toEqual([
    "ok\n",
    "key ",
  ]);
});

test("JSON stays valid and exact", () => {
  const json = String.raw`{"pin 4711":[4711,147110,12345678901234567890,"\u0034711",true]}`;
  expect(new Secrets(["4711"]).maskJson(json)).toBe('{"pin ***":["***","***",12345678901234567890,"***",true]}');
});

test("a secret is found inside base 64, cut short by Pydantic, and as a string of a JSON secret", () => {
  const long = "sk-proj-abcdefghijklmnopqrstuvwxyz0123456789ABCDEFGH";
  const secrets = new Secrets([
    long,
    '{"type": "account", "private_key": "line-one-of-the-key\\nline-two-of-the-key"}',
  ]);
  for (const user of ["", "u", "us", "api:"]) {
    expect(secrets.mask(Buffer.from(user + long).toString("base64"))).toMatch(/^.{0,6}\*\*\*.{0,4}$/);
  }
  expect(secrets.mask("input_value='sk-proj-abcdefghijklmnop...vwxyz0123456789ABCDEFGH'")).toBe("input_value='***'");
  expect(secrets.mask("account: line-one-of-the-key\nline-two-of-the-key")).toBe("account: ***\n***");
});

test("any secret is masked in JSON and in a URL, and masked JSON keeps its shape", async () => {
  const unit = fc.oneof(fc.string({ unit: "binary", minLength: 1, maxLength: 1 }), fc.constantFrom(..."\"'\\/%+ \n"));
  const secret = fc.string({ unit }).map((middle) => `zq${middle}qz`);
  const property = fc.property(secret, fc.jsonValue(), (value, other) => {
    const secrets = new Secrets([value]);
    expect(secrets.mask(JSON.stringify(value))).toBe('"***"');
    expect(secrets.mask(`?key=${encodeURIComponent(value)}`)).toBe("?key=***");
    expect(secrets.mask(String(new URLSearchParams({ key: value })))).toBe("key=***");
    const json = (shown: string) => JSON.stringify([other, { [shown]: `<${shown}>` }]);
    expect(secrets.maskJson(json(value))).toBe(json("***"));
  });
  await fc.assert(property, { seed: 1, numRuns: 500 });
});

test("any long piece of a secret is masked, wherever the writes break", async () => {
  const secret = fc.stringMatching(/^[a-z0-9]{30,60}$/);
  const property = fc.property(
    secret,
    fc.nat(18),
    fc.nat(30),
    fc.integer({ min: 1, max: 20 }),
    (value, at, more, size) => {
      const text = `<${value.slice(at, at + 12 + more)}>`;
      const masker = new StreamMasker(new Secrets([value]));
      let streamed = "";
      for (let from = 0; from < text.length; from += size)
        streamed += masker.write(Buffer.from(text.slice(from, from + size)));
      expect(streamed + masker.flush()).toBe("<***>");
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 300 });
});

test("the public parts of a secret stay readable in other text", () => {
  const secrets = new Secrets([
    "postgres://reports:correct-horse-battery@db.internal.example.com:5432/app",
    "https://hooks.example.com/T0001/B0002/q8Xw1Lm4Zr",
    '{"client_x509_certificate": "MIIEvQIBADANBgkqhkiG9w0B"}',
  ]);
  const harmless = "db.internal.example.com https://hooks.example.com/help client_x509_certificate";
  expect(secrets.mask(harmless)).toBe(harmless);
  expect(secrets.mask("<correct-horse-battery> <B0002/q8Xw1Lm4Zr> <BADANBgkqhkiG>")).toBe("<***> <***> <***>");
});
