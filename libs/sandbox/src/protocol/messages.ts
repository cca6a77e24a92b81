/**
 * Every message between the host and the guest. The guest's types are generated from these schemas.
 * Each order has an id, and each answer names the order that it is for.
 */
import { z } from "zod";

const id = z.int();
const path = z.string().max(8192);
/** The order waits until the process with this id has ended, so that it can be sent ahead. */
const after = z.int().nullable();

function message<Type extends string, Fields extends z.ZodRawShape>(
  type: Type,
  fields: Fields,
): z.ZodObject<{ type: z.ZodLiteral<Type>; id: z.ZodInt } & Fields> {
  return z.object({ type: z.literal(type), id, ...fields });
}

const scriptSchema = z
  .object({
    path: z.string(),
    task: z.string().nullable(),
    search_path: z.array(z.string()),
    last_path: z.array(z.string()),
    is_rehearsal: z.boolean().optional(),
  })
  .meta({ id: "Script" });

const terminalSizeSchema = z.object({ columns: z.int(), rows: z.int() }).meta({ id: "TerminalSize" });
export type TerminalSize = z.output<typeof terminalSizeSchema>;

const selectionSchema = z
  .object({
    what: z.enum(["file", "changed_files", "changes", "everything"]),
    path: z.string().optional(),
    names_removals: z.boolean(),
    max_files: z.int(),
    max_file_bytes: z.int(),
    max_total_bytes: z.int(),
    secrets: z.array(z.string()),
  })
  .meta({ id: "Selection" });

/** Either side sends a stream's next chunk only when the last has been taken, so a slow stream holds up no other. */
const streamMessage = message("stream", {
  event: z.enum(["opened", "data", "taken", "end", "closed"]),
  /** The name of an errno. It makes `closed` a reset, or the failure of a call of `connect`. */
  error: z.string().max(32).optional(),
});

export const orderSchema = z.discriminatedUnion("type", [
  /** The body is the content. All entries of one upload have its id, and the first failure ends it. */
  message("write", {
    path: z.string(),
    kind: z.enum(["file", "more", "folder", "link", "removed"]),
    target: z.string(),
    executable: z.boolean(),
    is_change: z.boolean(),
  }),
  message("end_upload", {}),
  message("collect", { selection: selectionSchema, after }),
  message("resume", {}),
  message("list", { path: z.string() }),
  message("watch", { path: z.string() }),
  /** Ends a collection or a watch. */
  message("cancel", {}),
  /** For a process on the console, the body is its standard input. */
  message("spawn", {
    command: z.array(z.string()),
    /** Python that may run in a warm interpreter, in place of `command`. */
    script: scriptSchema.nullable(),
    kernel: z.int().nullable(),
    variables: z.record(z.string(), z.string()),
    folder: z.string().nullable(),
    stdio: z.discriminatedUnion("kind", [
      z.object({ kind: z.literal("console"), is_split: z.boolean() }).meta({ id: "ConsoleStdio" }),
      /** The first stream is both the input and the output. */
      z.object({ kind: z.literal("pipes"), stream: id, stderr_stream: id }).meta({ id: "PipesStdio" }),
      z.object({ kind: z.literal("terminal"), stream: id, size: terminalSizeSchema }).meta({ id: "TerminalStdio" }),
    ]),
    has_own_group: z.boolean(),
    /** The process does not start if this upload has failed. */
    upload: z.int().nullable(),
  }),
  message("signal", { signal: z.int() }),
  message("resize", { size: terminalSizeSchema }),
  message("end_kernel", {}),
  message("kill_all", {}),
  message("freeze", { after }),
  message("thaw", {}),
  message("usage", {}),
  message("set_network", { reach: z.enum(["nothing", "outside", "loopback"]) }),
  message("connect", { port: z.int(), stream: id }),
  streamMessage,
  message("list_pages", {}),
]);
export type Order = z.output<typeof orderSchema>;

const entryKindSchema = z.enum(["file", "folder", "link", "removed"]);
const leftOutSchema = z
  .object({
    limit: z.enum(["files", "file_bytes", "total_bytes", "path_length", "secret"]),
    count: z.int(),
    first: path,
  })
  .meta({ id: "LeftOut" });
export type LeftOut = z.output<typeof leftOutSchema>;

export const answerSchema = z.discriminatedUnion("type", [
  /** The first message. Its id is the sandbox's. */
  message("ready", {}),
  message("done", {}),
  message("failed", { reason: z.string().max(1000), path: path.optional() }),
  /** From the console, under the id of the last process that was started on it, as is the next. */
  message("output", { is_stderr: z.boolean() }),
  message("shown", {}),
  message("ended", {
    /** Minus the signal, if one killed the process. */
    status: z.int().min(-64).max(255),
    cpu_ms: z.number(),
    peak_memory_bytes: z.number(),
    limit: z.enum(["disk", "processes"]).nullable(),
  }),
  /** Its id is the kernel's. */
  message("kernel", { is_alive: z.boolean() }),
  message("usage", { cpu_ms: z.number() }),
  message("entry", { path, kind: entryKindSchema, target: path, executable: z.boolean(), bytes: z.int() }),
  message("content", {}),
  /** A collection or a listing goes on at `resume`. */
  message("paused", {}),
  message("collected", { left_out: z.array(leftOutSchema).max(5) }),
  message("changed", { path, change: z.enum(["created", "written", "removed", "overflow"]) }),
  /** A process wants to connect. The guest picks the stream's id, which is negative. */
  message("dial", { address: z.union([z.ipv4(), z.ipv6()]), port: z.int().min(0).max(65_535) }),
  streamMessage,
]);
export type Answer = z.output<typeof answerSchema>;

const policySchema = z
  .object({
    working_folder: z.string(),
    executor_socket: z.string(),
    private_mounts: z.array(z.object({ kind: z.string(), target: z.string(), flags: z.int(), options: z.string() })),
    processes: z.int(),
    open_files: z.int(),
    data_bytes: z.int().nullable(),
    streams: z.int(),
    refused_calls: z.array(z.string()),
    absent_calls: z.array(z.string()),
    template_calls: z.array(z.string()),
    socket_families: z.array(z.int()),
  })
  .meta({ id: "Policy" });
export type Policy = z.output<typeof policySchema>;

/** The id of these is a sandbox's, or 0 if the message is about the template itself. */
export const templateOrderSchema = z.discriminatedUnion("type", [
  message("start", { imports: z.array(z.string()), policy: policySchema, has_own_packages: z.boolean() }),
  message("fork", { cgroup_file: z.string().nullable(), own_packages: z.string().nullable(), has_time: z.boolean() }),
  message("kill", {}),
  /** The template ends once none of its runners is left. The launcher and its sandboxes go on. */
  message("retire", {}),
]);
export type TemplateOrder = z.output<typeof templateOrderSchema>;

export const templateReportSchema = z.discriminatedUnion("type", [
  message("started", { knows_layout: z.boolean() }),
  message("preloaded", { modules: z.array(z.string()), missed: z.array(z.string()), bytes: z.int() }),
  /** The template has ended, as ordered or not. */
  message("retired", {}),
  message("gone", { error: z.string().optional() }),
]);
export type TemplateReport = z.output<typeof templateReportSchema>;
