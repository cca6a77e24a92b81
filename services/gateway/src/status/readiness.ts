import { setTimeout } from "node:timers/promises";
import { ToolyardError } from "@toolyard/errors";
import { DISK_IS_FULL, isDiskFull } from "../full-disk.ts";
import type { Gateway } from "../gateway.ts";

const PING_TIMEOUT_MS = 2000;
const SILENCE = "The registry, its database or the job queue does not answer.";

/** Whether a job can run, for the health checks of HTTP and gRPC. */
export class Readiness {
  readonly #gateway: Gateway;
  /** Health checks need no key, so however many ask, only one request to the registry is under way. */
  #ping: Promise<string | undefined> | undefined;

  constructor(gateway: Gateway) {
    this.#gateway = gateway;
  }

  /** The reason why a job cannot run, if there is one. */
  async findProblem(): Promise<string | undefined> {
    const { jobs, registry, settings } = this.#gateway;
    if (isDiskFull(settings)) return DISK_IS_FULL;
    if (!jobs.canRunJobs()) return "No executor can be reached.";
    // The registry checks its database, and that the job queue can be written.
    this.#ping ??= registry.health
      .Ping({})
      .then(
        () => undefined,
        (error: unknown) => `The registry's check failed. ${ToolyardError.from(error).message}`,
      )
      .finally(() => {
        this.#ping = undefined;
      });
    return Promise.race([this.#ping, setTimeout(PING_TIMEOUT_MS, SILENCE, { ref: false })]);
  }
}
