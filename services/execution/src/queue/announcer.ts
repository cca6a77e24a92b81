import { hostname } from "node:os";
import { ANNOUNCE_INTERVAL_MS, type Bus, type ExecutorEvent, SCHEMA_VERSION, subjects } from "@toolyard/jobs";
import { PYTHON_VERSION } from "@toolyard/sandbox";
import { z } from "zod";
import { DEFAULT_PACKAGES } from "../environments/default-environment.ts";
import { LANGUAGES } from "../jobs/languages.ts";
import { poolGrant } from "../network/grants.ts";
import type { ExecutionSettings } from "../settings.ts";
import type { Capacity } from "./capacity.ts";

/** Tells gateways of this executor's capacity and load, and takes their orders to drain, until it is disposed. */
export class Announcer implements Disposable {
  readonly #resources = new DisposableStack();
  readonly #send: (hasLeft?: boolean) => void;
  readonly #capacity: Capacity;
  #isStopping = false;

  constructor(bus: Bus, settings: ExecutionSettings, capacity: Capacity, id: string) {
    const canInstall = "PIP_USER" in poolGrant(settings).variables;
    this.#capacity = capacity;
    this.#send = (has_left = false) =>
      bus.publish(subjects.executor(id), {
        v: SCHEMA_VERSION,
        id,
        host: hostname(),
        pool: settings.TOOLYARD_POOL,
        workspaces: settings.TOOLYARD_POOL_WORKSPACES ?? null,
        environment: {
          python: PYTHON_VERSION,
          packages: DEFAULT_PACKAGES,
          languages: LANGUAGES.flatMap(({ tags }) => tags[0] ?? []),
          network: settings.TOOLYARD_POOL_NETWORK,
          can_install: canInstall,
        },
        accepting: !capacity.isClosed,
        has_left,
        running_jobs: capacity.runningJobs,
        max_jobs: settings.TOOLYARD_MAX_RUNNING_JOBS,
        limits: {
          memory_bytes: settings.TOOLYARD_JOB_MEMORY_BYTES,
          output_bytes: settings.TOOLYARD_MAX_OUTPUT_BYTES,
          folder_bytes: settings.TOOLYARD_JOB_FOLDER_BYTES,
          processes: settings.TOOLYARD_JOB_PROCESSES,
          seconds: settings.TOOLYARD_JOB_SECONDS,
        },
      } satisfies ExecutorEvent);
    this.#resources.use(setInterval(() => this.#send(), ANNOUNCE_INTERVAL_MS));
    this.#resources.use(bus.subscribe(subjects.rollCall, z.unknown(), () => this.#send()));
    this.#resources.use(
      bus.subscribe(subjects.drain(id), z.object({ draining: z.boolean() }), (it) => this.#drain(it.draining)),
    );
    this.#send();
  }

  /** It goes on announcing itself while it finishes its jobs, so that their callers go on waiting. */
  beginStopping(): void {
    this.#isStopping = true;
    this.#drain(true);
  }

  #drain(isDraining: boolean): void {
    this.#capacity.isClosed = isDraining || this.#isStopping;
    this.#send();
  }

  [Symbol.dispose](): void {
    this.#resources.dispose();
    this.#send(true);
  }
}
