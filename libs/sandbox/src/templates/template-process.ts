import { once } from "node:events";
import { chownSync, mkdtempDisposableSync } from "node:fs";
import { createServer, type Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { Duplex, Readable } from "node:stream";
import type { EnvironmentLease, SandboxConfig } from "../config.ts";
import { sandboxUser, spawnBubblewrap } from "../host/bubblewrap.ts";
import type { MemoryGuard } from "../memory/memory-guard.ts";
import { guestPolicy, templateArguments, templateMounts } from "../policy.ts";
import { FrameSocket } from "../protocol/frames.ts";
import { type TemplateOrder, type TemplateReport, templateReportSchema } from "../protocol/messages.ts";
import type { Demand } from "./demand.ts";
import { topLevelName } from "./imports.ts";

export interface TemplateOptions {
  config: SandboxConfig;
  guest: string;
  /** The template gives the lease back when it ends. */
  environment: EnvironmentLease | undefined;
  imports: string[];
  memory: MemoryGuard;
  demand: Demand;
  signal: AbortSignal;
}

/** A launcher in bubblewrap, and the template beside it that has imported the libraries. */
export interface TemplateProcess extends AsyncDisposable {
  control: FrameSocket<TemplateReport, TemplateOrder>;
  modules: ReadonlySet<string>;
  /** The top-level names that it has imported, or looked for in vain. */
  soughtNames: ReadonlySet<string>;
  residentBytes: number;
  /** The start of what bubblewrap and the template have printed. No sandbox's output is in it. */
  printed(): string;
  onSpare(listener: (socket: Socket) => void): void;
}

const IMPORT_TIMEOUT_MS = 60_000;
const MAX_PRINTED_LENGTH = 4000;

/** Takes over `options.memory`, and releases it with the process. */
export async function startTemplateProcess(options: TemplateOptions): Promise<TemplateProcess> {
  const { config, guest, environment, imports, memory } = options;
  const ownPackages = environment?.folder;
  await using resources = new AsyncDisposableStack();
  resources.use(memory);
  resources.use(environment);

  // The bind mount keeps the socket reachable for the template, so its name can go as soon as that has started.
  using folder = mkdtempDisposableSync(join(tmpdir(), "toolyard-"));
  const socket = join(folder.path, "socket");
  const server = createServer().listen({ path: socket, backlog: 1024 });
  resources.defer(() => void server.close());
  await once(server, "listening");
  const user = sandboxUser(config);
  if (user !== undefined) for (const path of [folder.path, socket]) chownSync(path, user, user);

  const mounts = templateMounts(config, { guest, ownPackages, socket, cgroups: memory.cgroups });
  // Descriptor 3 is the control socket.
  const child = spawnBubblewrap(config, mounts, (staged) => templateArguments(config, staged), {
    stdio: ["ignore", "pipe", "pipe", "pipe", "pipe"],
  });
  let printed = "";
  const keep = (chunk: Buffer | Error): void => {
    if (printed.length < MAX_PRINTED_LENGTH) printed += chunk;
  };
  const closed = new Promise((resolve) => child.on("close", resolve).on("error", keep));
  for (const stream of [child.stdout, child.stderr]) stream?.on("data", keep);
  const control = new FrameSocket<TemplateReport, TemplateOrder>(child.stdio[3] as Duplex, templateReportSchema);
  let pid: number | undefined;
  const kill = (): void => {
    // The launcher is process 1 of its namespace, so every sandbox dies with it, and then bubblewrap exits.
    if (child.exitCode !== null || child.signalCode !== null) return;
    try {
      if (pid) process.kill(pid, "SIGKILL");
      else child.kill("SIGKILL");
    } catch {
      // It has just exited by itself.
    }
  };
  resources.defer(async () => {
    kill();
    control.close();
    await closed;
  });
  const giveUp = AbortSignal.any([options.signal, AbortSignal.timeout(IMPORT_TIMEOUT_MS)]);
  giveUp.addEventListener("abort", kill);

  const status = await createInterface(child.stdio[4] as Readable)
    [Symbol.asyncIterator]()
    .next();
  if (!status.done) pid = JSON.parse(status.value)["child-pid"];
  const started = await control.receive();
  if (pid && started) memory.adopt(pid);
  if (started?.type === "started" && !started.knows_layout && imports.length === 0)
    config.log.warn(
      "this Python's memory layout is unknown, so warm starts are slower and show the guest's own frames",
    );
  const policy = guestPolicy(config, memory.cgroups !== undefined);
  control.send({ type: "start", id: 0, imports, policy, has_own_packages: ownPackages !== undefined });
  const preloaded = await control.receive();
  giveUp.removeEventListener("abort", kill);
  if (preloaded?.type !== "preloaded") {
    await resources.disposeAsync();
    throw new Error(printed.trim() || "the template ended without a word");
  }

  const owned = resources.move();
  return {
    control,
    modules: new Set(preloaded.modules),
    soughtNames: new Set([...preloaded.modules, ...preloaded.missed].map(topLevelName)),
    residentBytes: preloaded.bytes,
    printed: () => printed.trim(),
    onSpare: (listener) => void server.on("connection", listener),
    [Symbol.asyncDispose]: () => owned.disposeAsync(),
  };
}
