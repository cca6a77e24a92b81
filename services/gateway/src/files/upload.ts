import type { Multipart, MultipartFile } from "@fastify/multipart";
import { ToolyardError } from "@toolyard/errors";
import { newUploadedFileId } from "@toolyard/jobs";
import type { FileRecord } from "@toolyard/rpc";
import { formatBytes, KiB, MiB } from "@toolyard/settings";
import { objectKeys } from "@toolyard/store";
import type { FastifyRequest } from "fastify";
import { z } from "zod";
import type { Gateway } from "../gateway.ts";
import { wrongContentType } from "../http/errors.ts";
import { parseInput } from "../http/validation.ts";
import { uploadFieldsSchema } from "./schemas.ts";

/** More than a form's fields and boundaries take. */
const FORM_ALLOWANCE_BYTES = MiB;
/** `fileSize` is counted below, so that the refusal comes at the limit and not at the end of the file. */
const FORM_LIMITS = { fileSize: Number.POSITIVE_INFINITY, fieldSize: KiB, parts: 32 };

/** The file is later placed in a working folder under this name. */
const filenameSchema = z
  .string()
  .min(1, "needs a file name")
  .regex(/^\P{Cc}*$/u, "has a control character in its name")
  .refine((name) => Buffer.byteLength(name) <= 255, "has a name longer than 255 bytes");

/** Streams a form's file into the store and indexes it. A refused or broken upload leaves nothing stored. */
export async function receiveUpload(request: FastifyRequest, gateway: Gateway): Promise<FileRecord> {
  const { store, registry, log } = gateway;
  const maxBytes = gateway.settings.TOOLYARD_MAX_FILE_BYTES;
  if (!request.isMultipart()) throw wrongContentType(request);
  if (Number(request.headers["content-length"]) > maxBytes + FORM_ALLOWANCE_BYTES) throw tooLarge(maxBytes);

  const { workspace } = request.caller;
  const id = newUploadedFileId();
  const key = objectKeys.file(workspace, id);
  let stored: { filename: string; bytes: number } | undefined;
  try {
    const texts = new Map<string, unknown>();
    for await (const part of partsOf(request)) {
      if (part.type === "field") texts.set(part.fieldname, part.value);
      else if (stored || part.fieldname !== "file") throw needsOneFile();
      else stored = { filename: nameOf(part), bytes: await store.putStream(key, contentOf(part, maxBytes)) };
    }
    if (!stored) throw needsOneFile();
    const { purpose, "expires_after[seconds]": seconds } = parseInput(uploadFieldsSchema, Object.fromEntries(texts));
    return await registry.files.AddFile({
      by_key_id: request.caller.id,
      workspace,
      id,
      ...stored,
      purpose,
      expires_after_seconds: seconds,
    });
  } catch (error) {
    if (stored) await store.remove(key).catch((err: unknown) => log.warn({ err, key }, "could not remove an upload"));
    throw error;
  }
}

async function* partsOf(request: FastifyRequest): AsyncGenerator<Multipart> {
  try {
    yield* request.parts({ limits: FORM_LIMITS });
  } catch (error) {
    throw brokenForm(error);
  }
}

async function* contentOf({ file }: MultipartFile, maxBytes: number): AsyncGenerator<Buffer> {
  let bytes = 0;
  try {
    for await (const chunk of file) {
      bytes += chunk.length;
      if (bytes > maxBytes) break;
      yield chunk;
    }
  } catch (error) {
    throw brokenForm(error);
  }
  if (bytes > maxBytes) throw tooLarge(maxBytes);
}

function nameOf({ filename = "" }: MultipartFile): string {
  // Browsers and OpenAI's clients write a quotation mark in a name this way. The parser has dropped any folders.
  return parseInput(filenameSchema, filename.replaceAll("%22", '"'), ["file"]);
}

function needsOneFile(): ToolyardError {
  const message = 'The form must hold exactly one file, in the field "file" (with curl: -F file=@PATH).';
  return new ToolyardError("invalid_request", message, { param: "file" });
}

function brokenForm(error: unknown): ToolyardError {
  return new ToolyardError("invalid_request", `The form cannot be read: ${(error as Error).message}`);
}

function tooLarge(maxBytes: number): ToolyardError {
  const message = `The file is larger than ${formatBytes(maxBytes)} (TOOLYARD_MAX_FILE_BYTES).`;
  return new ToolyardError("too_large", message, { param: "file" });
}
