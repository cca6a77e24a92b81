import { type Bus, CONTAINER_LEASE_MS, type JobOrigin, type Results, subjects } from "@toolyard/jobs";
import type { Logger } from "@toolyard/logging";
import { GiB } from "@toolyard/settings";
import { z } from "zod";
import { AcceptedJobs } from "./accepted-jobs.ts";
import type { ContainerContext } from "./container-files.ts";
import { HeldContainer } from "./held-container.ts";
import { JobOrder } from "./job-order.ts";
import { Line } from "./line.ts";

const RENEW_INTERVAL_MS = 2000;
/** Less than the registry grants, since its replicas' clocks may differ. */
const TRUSTED_LEASE_MS = CONTAINER_LEASE_MS - 2000;
/** More than an executor keeps in reserve, so that idle containers make way before it stops taking jobs. */
const LOW_MEMORY_BYTES = GiB;
/** A job that waits for an earlier one asks this often whether that has ended elsewhere. */
const RECHECK_MS = 250;

interface Held {
  kind: "held";
  container: HeldContainer;
  order: JobOrder;
}

/** A container that this executor holds, or has jobs for. */
interface Entry {
  held?: Held | undefined;
  line: Line;
  /** Settles once the registry has heard that this executor has let the container go. */
  release?: Promise<unknown>;
  /** Changes to its files that this executor has heard of but not fetched. */
  changes: number;
  deletion: AbortController;
}

/** A job's sole use of its container, which lasts until this is disposed. */
export interface Turn extends Disposable {
  container: HeldContainer;
  /** Aborted when the container is deleted. */
  deleted: AbortSignal;
  /** Says that the job has its result. Otherwise it stays first in order, and later jobs wait for its next attempt. */
  noteReported(jobId: string): void;
}

export interface ContainerJob {
  origin: JobOrigin;
  containerId: string;
  /** The job's number in the queue. */
  sequence: number;
}

interface HeldElsewhere {
  kind: "held_elsewhere";
  holder: string;
}

export type TurnAnswer = { kind: "granted"; turn: Turn } | HeldElsewhere | { kind: "stopped" };

interface Dependencies extends ContainerContext {
  bus: Bus;
  results: Results;
  log: Logger;
}

/** The containers that this executor holds, and the jobs that wait for them. */
export class Containers implements AsyncDisposable {
  readonly #entries = new Map<string, Entry>();
  readonly #acceptedJobs: AcceptedJobs;
  readonly #dependencies: Dependencies;
  readonly #executor: string;
  readonly #isDraining: () => boolean;
  readonly #resources = new DisposableStack();
  readonly #renew: () => Promise<void>;

  constructor(dependencies: Dependencies, executor: string, isDraining: () => boolean) {
    const { bus, log } = dependencies;
    this.#dependencies = dependencies;
    this.#acceptedJobs = new AcceptedJobs(bus);
    this.#executor = executor;
    this.#isDraining = isDraining;
    this.#renew = () => this.#renewOrRelease().catch((err: unknown) => log.warn({ err }, "could not renew containers"));
    this.#resources.use(setInterval(this.#renew, RENEW_INTERVAL_MS));
    const changeSchema = z.object({ workspace: z.string(), id: z.string(), is_deleted: z.boolean().optional() });
    this.#resources.use(
      bus.subscribe(subjects.changed("container"), changeSchema, ({ workspace, id, is_deleted }) => {
        const entry = this.#entries.get(keyOf(workspace, id));
        if (entry) entry.changes++;
        if (is_deleted) entry?.deletion.abort();
      }),
    );
  }

  /** Waits until every job that was accepted earlier has ended, unless another executor holds the container. */
  async takeTurn(job: ContainerJob, signal: AbortSignal): Promise<TurnAnswer> {
    const { sequence } = job;
    const key = keyOf(job.origin.workspace, job.containerId);
    const entry = this.#entries.get(key) ?? { line: new Line(), changes: 0, deletion: new AbortController() };
    this.#entries.set(key, entry);
    using inLine = new DisposableStack();
    inLine.defer(() => entry.line.isEmpty && !entry.held && this.#entries.delete(key));
    inLine.use(entry.line.join(sequence));

    for (;;) {
      using atFront = new DisposableStack();
      atFront.use(await entry.line.reachFront(sequence));
      if (signal.aborted) return { kind: "stopped" };
      const claim = await this.#claim(entry, job);
      if (claim.kind === "held_elsewhere") return claim;
      const { container, order } = claim;
      const earlier = await order.findEarlier(sequence);
      if (earlier !== undefined) {
        await entry.line.awaitArrival(earlier, RECHECK_MS);
        continue;
      }
      const owned = inLine.move();
      owned.use(atFront.move());
      const turn: Turn = {
        container,
        deleted: entry.deletion.signal,
        noteReported(jobId) {
          container.files.unreportedJobs.delete(jobId);
          order.remove(sequence);
        },
        [Symbol.dispose]() {
          container.activeAt = Date.now();
          owned.dispose();
        },
      };
      return { kind: "granted", turn };
    }
  }

  /** Whether a job here cannot start before this one has ended. */
  isWaitingFor({ origin, containerId, sequence }: ContainerJob): boolean {
    return this.#entries.get(keyOf(origin.workspace, containerId))?.line.hasJobAfter(sequence) ?? false;
  }

  /** Asks the registry only if this executor may not hold the container, or may not know its files. */
  async #claim(entry: Entry, { origin, containerId: id }: ContainerJob): Promise<Held | HeldElsewhere> {
    const { held, changes } = entry;
    if (held && changes === 0 && !held.container.isInDoubt) return held;
    const { registry, bus, results } = this.#dependencies;
    const { workspace, pool } = origin;
    await entry.release;
    const askedAt = performance.now();
    const claim = await registry.containers.ClaimContainer({ workspace, id, executor: this.#executor, pool });
    if ("holder" in claim || claim.epoch !== held?.container.epoch) drop(entry);
    if ("holder" in claim) return { kind: "held_elsewhere", holder: claim.holder };
    entry.held ??= {
      kind: "held",
      container: new HeldContainer(this.#dependencies, workspace, this.#executor, claim),
      order: new JobOrder({ bus, results, acceptedJobs: this.#acceptedJobs }, origin, id),
    };
    entry.held.container.files.adopt(claim);
    entry.held.container.validUntil = askedAt + TRUSTED_LEASE_MS;
    entry.changes -= changes;
    return entry.held;
  }

  async #renewOrRelease(): Promise<void> {
    const holding = [...this.#entries].flatMap(([key, entry]) =>
      entry.held ? { key, entry, held: entry.held.container } : [],
    );
    if (holding.length === 0) return;
    const idle = holding.filter(({ entry }) => entry.line.isEmpty).sort((a, b) => a.held.activeAt - b.held.activeAt);
    const released = this.#isDraining() ? idle : idle.slice(0, process.availableMemory() < LOW_MEMORY_BYTES ? 1 : 0);
    const containers = holding.map((it) => ({
      id: it.held.id,
      epoch: it.held.epoch,
      active_at: it.entry.line.isEmpty ? it.held.activeAt : Date.now(),
      is_released: released.includes(it),
    }));
    const askedAt = performance.now();
    const renewing = this.#dependencies.registry.containers.RenewContainers({ executor: this.#executor, containers });
    // A job that comes meanwhile must not claim it before the release has arrived.
    for (const { entry } of released) {
      drop(entry);
      entry.release = renewing.catch(() => {});
    }
    const { revisions } = await renewing;
    for (const { key, entry, held } of holding) {
      const revision = revisions[held.id];
      held.validUntil = revision === undefined ? 0 : askedAt + TRUSTED_LEASE_MS;
      if (revision !== undefined && revision > held.files.revision) entry.changes++;
      if (
        revision === undefined &&
        entry.line.isEmpty &&
        this.#entries.get(key) === entry &&
        (entry.held?.container ?? held) === held
      ) {
        drop(entry);
        this.#entries.delete(key);
      }
    }
  }

  /** Call it once the executor is draining and its jobs have ended. */
  async [Symbol.asyncDispose](): Promise<void> {
    this.#resources.dispose();
    await this.#renew();
  }
}

function keyOf(workspace: string, containerId: string): string {
  return `${workspace}/${containerId}`;
}

function drop(entry: Entry): void {
  entry.held?.container[Symbol.dispose]();
  entry.held?.order[Symbol.dispose]();
  entry.held = undefined;
}
