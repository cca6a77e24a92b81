/** OpenAI's shapes. */
import { type ContainerEntry, type ContainerRecord, tokenSchema, WORKING_FOLDER } from "@toolyard/jobs";
import { GiB } from "@toolyard/settings";
import { z } from "zod";
import { fileIdSchema } from "../files/schemas.ts";
import { listOf } from "../http/validation.ts";

const MAX_IDLE_MINUTES = 7 * 24 * 60;

export const CONTAINERS = "/v1/containers";
export const config = { access: ["execute", "chat"] } as const;
export const containerParams = z.object({ id: z.string().max(200) });

export const pageQuerySchema = z.object({
  limit: z.coerce.number().int().min(1).max(100).default(20),
  order: z.enum(["asc", "desc"]).default("desc"),
  after: z.string().max(200).optional(),
});

const settings = {
  name: z.string().max(200),
  expires_after: z.object({
    anchor: z.literal("last_active_at"),
    minutes: z.number().positive().max(MAX_IDLE_MINUTES),
  }),
  memory_limit: z.enum(["1g", "4g", "16g", "64g"]).optional().describe("At most the pool's, which is the default"),
  network_policy: z
    .discriminatedUnion("type", [
      z.strictObject({ type: z.literal("disabled") }),
      z.strictObject({
        type: z.literal("allowlist"),
        allowed_domains: listOf(z.string().regex(/^[^\s:/]{1,253}$/, "must be a host, without a port"), 200),
      }),
    ])
    .optional()
    .describe("Narrows the pool's rules"),
  pool: tokenSchema.optional(),
};

export const newContainerSchema = z.strictObject({
  ...settings,
  expires_after: settings.expires_after.default({ anchor: "last_active_at", minutes: 20 }),
  file_ids: listOf(fileIdSchema, 1000).default([]),
  skills: z.array(z.unknown()).max(0, "are not available; upload a general tool instead").optional(),
});

export const containerSchema = z.object({
  id: z.string(),
  object: z.literal("container"),
  ...settings,
  memory_limit: z.string().optional(),
  status: z.enum(["running", "expired"]),
  created_at: z.int(),
  last_active_at: z.int(),
});

export const containerFileSchema = z.object({
  id: z.string(),
  object: z.literal("container.file"),
  container_id: z.string(),
  path: z.string(),
  bytes: z.int(),
  source: z.enum(["user", "assistant"]),
  created_at: z.int(),
  replaced_file_id: z.string().optional().describe("If the upload replaced a file, that file's id in /v1/files"),
});

const seconds = (milliseconds: number): number => Math.floor(milliseconds / 1000);

export function toContainer(container: ContainerRecord): z.output<typeof containerSchema> {
  const { id, name, pool, memory_bytes, allowed_domains } = container;
  return {
    id,
    object: "container",
    name,
    pool,
    status: container.is_expired ? "expired" : "running",
    created_at: seconds(container.created_at),
    last_active_at: seconds(container.last_active_at),
    expires_after: { anchor: "last_active_at", minutes: container.idle_minutes },
    memory_limit: memory_bytes ? `${memory_bytes / GiB}g` : undefined,
    network_policy:
      allowed_domains && (allowed_domains.length > 0 ? { type: "allowlist", allowed_domains } : { type: "disabled" }),
  };
}

export function toContainerFile(
  container_id: string,
  { id, path, bytes, source, created_at, replaced_file_id }: ContainerEntry,
): z.output<typeof containerFileSchema> {
  return {
    id,
    object: "container.file",
    container_id,
    path: `${WORKING_FOLDER}/${path}`,
    bytes,
    source,
    replaced_file_id,
    created_at: seconds(created_at),
  };
}
