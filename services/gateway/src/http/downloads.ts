import { basename } from "node:path/posix";
import { addAbortSignal, type Readable } from "node:stream";
import { create as contentDisposition } from "content-disposition";
import type { FastifyReply } from "fastify";
import { z } from "zod";

const BYTES = "application/octet-stream";

export const downloadResponse = {
  200: { description: "The file's bytes", content: { [BYTES]: { schema: z.unknown() } } },
};

/** Untrusted code and people write these files, so a browser must save them and never show them. */
export function sendDownload(reply: FastifyReply, filename: string, content: Readable, bytes?: number): FastifyReply {
  if (bytes !== undefined) reply.header("content-length", bytes);
  const headers = {
    "content-type": BYTES,
    "content-disposition": contentDisposition(basename(filename)),
    "cross-origin-resource-policy": "same-origin",
    "x-content-type-options": "nosniff",
  };
  return reply.headers(headers).send(addAbortSignal(reply.request.exchange.controller.signal, content));
}
