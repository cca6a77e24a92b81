import multipart, { type Multipart, type MultipartFile } from "@fastify/multipart";
import { ToolyardError } from "@toolyard/errors";
import { formatBytes, KiB, MiB } from "@toolyard/settings";
import { unpackedBytes } from "@toolyard/sources";
import type { FastifyRequest } from "fastify";
import { z } from "zod";
import type { App } from "./app.ts";
import { wrongContentType } from "./errors.ts";
import { parseInput } from "./validation.ts";

export interface SizeLimit {
  bytes: number;
  setting: string;
}

/** More than a form's fields and boundaries take. */
const FORM_ALLOWANCE_BYTES = MiB;
/** `fileSize` is counted below, so that the refusal comes at the limit and not at the end of the file. */
const FORM_LIMITS = { fileSize: Number.POSITIVE_INFINITY, fieldSize: 256 * KiB, parts: 32 };

/** All of a path but its file's name. A last part of "." or ".." names a folder too. */
const FOLDERS = /^(?:.*[/\\])?(?:\.\.?$)?/s;

/** The file is later placed in a sandbox under this name. */
export const filenameSchema = z
  .string()
  .min(1, "needs a file name")
  .regex(/^\P{Cc}*$/u, "has a control character in its name")
  .refine((name) => Buffer.byteLength(name) <= 255, "has a name longer than 255 bytes");

/** Adds routes that take forms, in a scope of their own, so that no other route pays for the plugin's hooks. */
export function withForms(app: App, addRoutes: (forms: App) => void): void {
  app.register(async (forms: App) => {
    await forms.register(multipart);
    addRoutes(forms);
  });
}

/** Gives a form's text fields, and hands the file in its field `file` to `onFile` as it arrives. `sentPath` has any folders too. */
export async function streamForm(
  request: FastifyRequest,
  limit: SizeLimit,
  onFile: (filename: string, content: AsyncIterable<Buffer>, sentPath: string) => Promise<void>,
): Promise<Record<string, string>> {
  if (!request.isMultipart()) throw wrongContentType(request);
  if (Number(request.headers["content-length"]) > limit.bytes + FORM_ALLOWANCE_BYTES) throw tooLarge(limit);
  const texts = new Map<string, string>();
  let hasFile = false;
  for await (const part of partsOf(request)) {
    if (part.type === "field") {
      if (part.valueTruncated)
        throw new ToolyardError("too_large", `The field "${part.fieldname}" is larger than 256 KiB.`);
      // Forms send each line break as CRLF, whatever was typed.
      const text = typeof part.value === "string" ? part.value.replaceAll("\r\n", "\n") : JSON.stringify(part.value);
      // A list may come as a repeated field.
      texts.set(part.fieldname, texts.has(part.fieldname) ? `${texts.get(part.fieldname)}\n${text}` : text);
    } else if (hasFile || part.fieldname !== "file") throw needsOneFile();
    else await onFile(nameOf(part), contentOf(part, limit), sentPathOf(part));
    hasFile ||= part.type === "file";
  }
  return Object.fromEntries(texts);
}

/** For a file that is small enough to hold in memory. */
export async function readForm(
  request: FastifyRequest,
  maxBytes: number,
): Promise<{ file?: { filename: string; content: Buffer }; fields: Record<string, string> }> {
  let file: { filename: string; content: Buffer } | undefined;
  const limit = { bytes: maxBytes, setting: "TOOLYARD_MAX_TOOL_UPLOAD_BYTES" };
  const fields = await streamForm(request, limit, async (filename, content) => {
    file = { filename, content: Buffer.concat(await Array.fromAsync(content)) };
  });
  if (file) await request.exchange.account?.reserve("archives", await unpackedBytes(file.content));
  return { file, fields };
}

export function needsOneFile(): ToolyardError {
  const message = 'The form must hold exactly one file, in the field "file" (with curl: -F file=@PATH).';
  return new ToolyardError("invalid_request", message, { param: "file" });
}

async function* partsOf(request: FastifyRequest): AsyncGenerator<Multipart> {
  try {
    yield* request.parts({ limits: FORM_LIMITS, preservePath: true });
  } catch (error) {
    throw brokenForm(error);
  }
}

async function* contentOf({ file }: MultipartFile, limit: SizeLimit): AsyncGenerator<Buffer> {
  let bytes = 0;
  try {
    for await (const chunk of file) {
      bytes += chunk.length;
      if (bytes > limit.bytes) break;
      yield chunk;
    }
  } catch (error) {
    throw brokenForm(error);
  }
  if (bytes > limit.bytes) throw tooLarge(limit);
}

function sentPathOf({ filename = "" }: MultipartFile): string {
  // Browsers and OpenAI's clients write a quotation mark in a name this way.
  return filename.replaceAll("%22", '"');
}

function nameOf(part: MultipartFile): string {
  return parseInput(filenameSchema, sentPathOf(part).replace(FOLDERS, ""), ["file"]);
}

function brokenForm(error: unknown): ToolyardError {
  return new ToolyardError("invalid_request", `The form cannot be read: ${(error as Error).message}`);
}

function tooLarge({ bytes, setting }: SizeLimit): ToolyardError {
  return new ToolyardError("too_large", `The file is larger than ${formatBytes(bytes)} (${setting}).`, {
    param: "file",
  });
}
