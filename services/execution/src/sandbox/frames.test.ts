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
