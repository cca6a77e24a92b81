import { once } from "node:events";
import { chownSync, mkdtempDisposableSync, readFileSync } from "node:fs";
import { createServer, type Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { Duplex, Readable } from "node:stream";
import type { EnvironmentCache, EnvironmentLease } from "../environments/environment-cache.ts";
import type { MemoryGuard } from "../memory/memory-guard.ts";
import { sandboxUser, spawnBubblewrap } from "../sandbox/bubblewrap.ts";
import { FrameSocket } from "../sandbox/frames.ts";
import { type TemplateMessage, templateMessageSchema } from "../sandbox/messages.ts";
import { guestPolicy, templateArguments, templateMounts } from "../sandbox/policy.ts";
import type { SandboxSettings } from "../settings.ts";
import type { Demand } from "./demand.ts";
import { topLevelName } from "./imports.ts";

export interface TemplateOptions {
  settings: SandboxSettings;
  guest: string;
  packages: string;
  environments: EnvironmentCache;
  /** A tool's packages. The template gives the lease back when it ends. */
  environment: EnvironmentLease | undefined;
  imports: string[];
  memory: MemoryGuard;
  demand: Demand;
  signal: AbortSignal;
}

/** A Python process in bubblewrap that has imported its libraries. */
export interface TemplateProcess extends AsyncDisposable {
  control: FrameSocket<TemplateMessage>;
  modules: ReadonlySet<string>;
  /** The top-level names that it has imported, or looked for in vain. */
  soughtNames: ReadonlySet<string>;
  residentBytes: number;
  /** The start of what bubblewrap and the template have printed. No job's output is in it. */
  printed(): string;
  onSpare(listener: (socket: Socket) => void): void;
}

const IMPORT_TIMEOUT_MS = 60_000;
const MAX_PRINTED_LENGTH = 4000;

/** Takes over `options.memory`, and releases it with the process. */
export async function startTemplateProcess(options: TemplateOptions): Promise<TemplateProcess> {
  const { settings, guest, packages, environment, imports, memory } = options;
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
  const user = sandboxUser(settings);
  if (user !== undefined) for (const path of [folder.path, socket]) chownSync(path, user, user);

  const environments = options.environments.root;
  const mounts = templateMounts(settings, {
    guest,
    packages,
    ownPackages,
    environments,
    socket,
    cgroups: memory.cgroups,
  });
  // Descriptor 3 is the control socket.
  const child = spawnBubblewrap(settings, mounts, (staged) => templateArguments(settings, staged), {
    stdio: ["ignore", "pipe", "pipe", "pipe", "pipe"],
  });
  let printed = "";
  const keep = (chunk: Buffer | Error): void => {
    if (printed.length < MAX_PRINTED_LENGTH) printed += chunk;
  };
  const closed = new Promise((resolve) => child.on("close", resolve).on("error", keep));
  for (const stream of [child.stdout, child.stderr]) stream?.on("data", keep);
  const control = new FrameSocket(child.stdio[3] as Duplex, templateMessageSchema);
  let pid: number | undefined;
  const kill = (): void => {
    // The template is process 1 of its namespace, so every sandbox dies with it, and then bubblewrap exits.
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
  const policy = guestPolicy(settings, memory.cgroups !== undefined);
  control.send({ imports, policy, has_own_packages: ownPackages !== undefined });
  const preloaded = await control.receive();
  giveUp.removeEventListener("abort", kill);
  if (preloaded?.type !== "preloaded") {
    await resources.disposeAsync();
    throw new Error(printed.trim() || "the template ended without a word");
  }

  const residentKiB = /^RssAnon:\s+(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1];
  const owned = resources.move();
  return {
    control,
    modules: new Set(preloaded.modules),
    soughtNames: new Set([...preloaded.modules, ...preloaded.missed].map(topLevelName)),
    residentBytes: Number(residentKiB ?? 0) * 1024,
    printed: () => printed.trim(),
    onSpare: (listener) => void server.on("connection", listener),
    [Symbol.asyncDispose]: () => owned.disposeAsync(),
  };
}
