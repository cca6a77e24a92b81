import { announceAddresses, Bus, Results, randomHex, terminalStatusSchema } from "@toolyard/jobs";
import type { Logger } from "@toolyard/logging";
import { connectToRegistry } from "@toolyard/rpc";
import { type Environment, parseSettings } from "@toolyard/settings";
import { Store } from "@toolyard/store";
import { metrics } from "@toolyard/telemetry";
import { Containers } from "./containers/containers.ts";
import { startSandboxes } from "./environments/sandboxes.ts";
import { poolGrant } from "./network/grants.ts";
import { PlatformAddresses } from "./network/platform.ts";
import { Announcer } from "./queue/announcer.ts";
import { Cancellations } from "./queue/cancellations.ts";
import { Capacity } from "./queue/capacity.ts";
import { LargeJobs } from "./queue/large-jobs.ts";
import { Quarantine } from "./queue/quarantine.ts";
import { Worker } from "./queue/worker.ts";
import { type ExecutionSettings, sandboxSettings } from "./settings.ts";
import { Bytecode } from "./tools/bytecode.ts";
import { Tools } from "./tools/tools.ts";

export { prepareDefaultEnvironment } from "./environments/default-environment.ts";
export { executionSettings, folderSettings } from "./settings.ts";

/** Runs the sandbox's self-test, which needs no server. A failure names the cause and the cure. */
export async function trySandbox(environment: Environment, log: Logger): Promise<void> {
  await using resources = new AsyncDisposableStack();
  const settings = parseSettings(sandboxSettings, { ...environment, TOOLYARD_PRELOAD: "none" });
  // Only tools' packages come from the store, and the self-test uses none.
  await startSandboxes(settings, {} as Store, log, resources);
}

/** Starts an executor. Disposing it lets its running jobs finish. */
export async function startExecution(settings: ExecutionSettings, log: Logger): Promise<AsyncDisposable> {
  await using resources = new AsyncDisposableStack();
  const store = resources.use(await Store.open(settings));
  const sandboxes = await startSandboxes(settings, store, log, resources);
  const registry = resources.use(connectToRegistry(settings, settings.TOOLYARD_EXECUTION_TOKEN));
  const bus = resources.use(await Bus.connect(settings, "execution", log));
  const cancellations = resources.use(new Cancellations(bus));
  const tools = resources.use(new Tools(bus, registry, store, settings));
  const bytecode = new Bytecode(sandboxes);
  const results = new Results(bus, store);
  const quarantine = new Quarantine(results);
  const capacity = new Capacity(settings.TOOLYARD_MAX_RUNNING_JOBS);
  resources.use(
    metrics?.watchExecutor(settings.TOOLYARD_POOL, terminalStatusSchema.options, () => capacity.runningJobs),
  );
  const executorId = `executor-${randomHex().slice(0, 12)}`;
  const platform = resources.use(new PlatformAddresses(bus));
  resources.use(
    announceAddresses(bus, "execution", [], () => [settings.TOOLYARD_S3_URL, settings.TOOLYARD_REGISTRY_ADDRESS]),
  );
  const announcer = resources.use(new Announcer(bus, settings, capacity, executorId));
  const running = { settings, sandboxes, tools, bytecode, registry, store, poolGrant: poolGrant(settings) };
  const containers = resources.use(
    new Containers({ ...running, bus, results, log }, executorId, () => capacity.isClosed),
  );
  const queue = { bus, results, capacity, cancellations, quarantine, largeJobs: new LargeJobs(store) };
  resources.use(await Worker.start({ ...running, ...queue, containers, platform, log }, executorId));
  resources.defer(() => announcer.beginStopping());
  return resources.move();
}
