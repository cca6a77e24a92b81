import { randomUUID } from "node:crypto";
import { ToolyardError } from "@toolyard/errors";
import { z } from "zod";

/** Names and ids become parts of NATS subjects and S3 keys, so they hold no dot, slash, space or wildcard. */
const TOKEN = /^[A-Za-z0-9_-]{1,64}$/;
export const tokenSchema = z.string().regex(TOKEN, "must be 1 to 64 letters, digits, hyphens or underscores");

export function isToken(value: unknown): value is string {
  return typeof value === "string" && TOKEN.test(value);
}

export const DEFAULT_POOL = "default";

/** 32 hex digits: 122 random bits. */
export function randomHex(): string {
  return randomUUID().replaceAll("-", "");
}

/** Sorts by the time at which it was made. */
export function orderedHex(): string {
  return (
    Math.floor((performance.timeOrigin + performance.now()) * 1000)
      .toString(16)
      .padStart(14, "0") + randomHex()
  );
}

export function newJobId(): string {
  return `exec-${randomHex()}`;
}

export function newUploadedFileId(): string {
  return `file-${randomHex()}`;
}

/** The id names its job, so that the registry can look the file up before the job's result has reached it. */
export function producedFileId(jobId: string, attempt: string, index: number): string {
  return `file-${jobId}_${attempt}_${index}`;
}

export function jobIdOfFile(fileId: string): string | undefined {
  return /^file-([A-Za-z0-9_-]{1,64})_\d+x\d+_\d+$/.exec(fileId)?.[1];
}

export function idOfAnotherKey(): ToolyardError {
  return new ToolyardError("conflict", "Another key has used this id or idempotency key.", { param: "id" });
}
