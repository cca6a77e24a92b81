import { z } from "zod";

export const fileLimitSchema = z.enum(["files", "file_bytes", "total_bytes", "path_length", "secret", "entries"]);
export type FileLimit = z.output<typeof fileLimitSchema>;

export const supervisorMessageSchema = z.discriminatedUnion("type", [
  z.object({ type: z.literal("ready"), id: z.int() }),
  z.object({ type: z.literal("output"), is_stderr: z.boolean().optional() }),
  z.object({ type: z.literal("unwritable"), path: z.string(), reason: z.string() }),
  z.object({
    type: z.literal("ended"),
    /** Minus the signal, if one killed the block. */
    status: z.int().min(-64).max(255),
    cpu_ms: z.number(),
    peak_memory_bytes: z.number(),
    limit: z.enum(["disk", "processes"]).nullable(),
    has_kernel: z.boolean(),
  }),
  z.object({ type: z.literal("shown") }),
  z.object({
    type: z.literal("connect"),
    id: z.int(),
    address: z.union([z.ipv4(), z.ipv6()]),
    port: z.int().min(0).max(65_535),
  }),
  z.object({ type: z.literal("tunnel"), id: z.int(), event: z.enum(["data", "taken", "end", "closed"]) }),
  z.object({
    type: z.literal("file"),
    path: z.string().max(8192),
    kind: z.enum(["folder", "link", "removed"]).optional(),
    target: z.string().max(8192).optional(),
    executable: z.boolean().optional(),
  }),
  z.object({ type: z.literal("content") }),
  z.object({
    type: z.literal("collected"),
    left_out: z.array(z.object({ limit: fileLimitSchema, count: z.int(), first: z.string().max(8192) })).max(5),
  }),
]);
export type SupervisorMessage = z.output<typeof supervisorMessageSchema>;
export type NetworkMessage = Extract<SupervisorMessage, { type: "connect" | "tunnel" }>;
export type FileEntry = Omit<Extract<SupervisorMessage, { type: "file" }>, "type">;
export type LeftOutFiles = Extract<SupervisorMessage, { type: "collected" }>["left_out"];

export const templateMessageSchema = z.discriminatedUnion("type", [
  z.object({ type: z.literal("started") }),
  z.object({ type: z.literal("preloaded"), modules: z.array(z.string()), missed: z.array(z.string()) }),
  z.object({ type: z.literal("gone"), id: z.int(), error: z.string().optional() }),
]);
export type TemplateMessage = z.output<typeof templateMessageSchema>;
