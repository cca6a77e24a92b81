import { spawn } from "node:child_process";
import { join } from "node:path";
import { duplexPair } from "node:stream";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { z } from "zod";
import { FrameSocket } from "./frames.ts";

const schema = z.object({ text: z.string() });

function encode(json: string, body: Uint8Array) {
  const lengths = Buffer.alloc(8);
  lengths.writeUInt32BE(Buffer.byteLength(json));
  lengths.writeUInt32BE(body.length, 4);
  return Buffer.concat([lengths, Buffer.from(json), body]);
}

function receiving(bytes: Buffer, pieceLength = bytes.length) {
  const [guest, host] = duplexPair();
  for (let start = 0; start < bytes.length; start += pieceLength)
    guest.write(bytes.subarray(start, start + pieceLength));
  return new FrameSocket(host, schema);
}

test("frames arrive whole however the bytes are split", async () => {
  const frames = fc.array(fc.record({ text: fc.string({ unit: "binary" }), body: fc.uint8Array() }));
  const property = fc.asyncProperty(frames, fc.integer({ min: 1, max: 50 }), async (sent, pieceLength) => {
    const socket = receiving(
      Buffer.concat(sent.map(({ text, body }) => encode(JSON.stringify({ text }), body))),
      pieceLength,
    );
    for (const { text, body } of sent) expect(await socket.receive()).toEqual({ text, body: Buffer.from(body) });
  });
  await fc.assert(property, { seed: 1 });
});

test.for([
  ["is not JSON", encode("{", Buffer.alloc(0))],
  ["does not fit the schema", encode('{"text":1}', Buffer.alloc(0))],
  ["claims to be huge", Buffer.alloc(8, 0xff)],
])("a frame that %s ends the connection at once", async ([, bytes]) => {
  const socket = receiving(bytes);
  expect(await socket.receive()).toBeUndefined();
  expect(socket.isClosed).toBe(true);
});

test("a damaged stream gives the frames before the damage, then only frames that fit the schema, and ends", async () => {
  const damage = fc.tuple(fc.nat(), fc.integer({ min: 1, max: 255 }));
  const property = fc.asyncProperty(fc.string(), fc.uint8Array(), damage, async (text, body, [at, bits]) => {
    const good = encode(JSON.stringify({ text }), body);
    const damaged = Buffer.from(good);
    damaged[at % good.length] ^= bits;
    const [guest, host] = duplexPair();
    const socket = new FrameSocket(host, schema);
    host.once("end", () => host.destroy());
    guest.end(Buffer.concat([good, damaged, good]));
    expect(await socket.receive()).toEqual({ text, body: Buffer.from(body) });
    for (let frame = await socket.receive(); frame; frame = await socket.receive())
      expect(frame).toEqual({ text: expect.any(String), body: expect.any(Buffer) });
    expect(socket.isClosed).toBe(true);
  });
  await fc.assert(property, { seed: 1, numRuns: 300 });
});

test("the guest's side reads what this side writes, and the other way round", async () => {
  const echo = "from wire import Channel\nchannel = Channel(3)\nwhile True: channel.send(*channel.receive())";
  const guest = spawn("python3", ["-B", "-c", echo], {
    cwd: join(import.meta.dirname, "../../guest/toolyard_guest"),
    stdio: ["ignore", "inherit", "inherit", "pipe"],
  });
  const socket = new FrameSocket(guest.stdio[3], schema);
  using _closing = { [Symbol.dispose]: () => socket.close() };
  // Lone surrogates too, and bodies longer than one read.
  const text = fc.string({ unit: fc.nat(0xffff).map((unit) => String.fromCharCode(unit)) });
  const body = fc.tuple(fc.nat(100_000), fc.string({ minLength: 1 })).map(([size, fill]) => Buffer.alloc(size, fill));
  const property = fc.asyncProperty(fc.array(fc.record({ text, body }), { maxLength: 4 }), async (sent) => {
    for (const { text, body } of sent) socket.send({ text }, body);
    for (const { text, body } of sent) {
      const frame = await socket.receive();
      expect([frame.text, frame.body.equals(body)]).toEqual([text, true]);
    }
  });
  await fc.assert(property, { seed: 1 });
});
