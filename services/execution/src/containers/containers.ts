import { type Bus, CONTAINER_LEASE_MS, type JobOrigin, subjects } from "@toolyard/jobs";
import type { Logger } from "@toolyard/logging";
import { GiB } from "@toolyard/settings";
import { z } from "zod";
import type { ContainerContext } from "./container-files.ts";
import { HeldContainer } from "./held-container.ts";

const RENEW_INTERVAL_MS = 2000;
/** Less than the registry grants, since its replicas' clocks may differ. */
const TRUSTED_LEASE_MS = CONTAINER_LEASE_MS - 2000;
/** More than an executor keeps in reserve, so that idle containers make way before it stops taking jobs. */
const LOW_MEMORY_BYTES = GiB;

interface Place {
  held?: HeldContainer | undefined;
  /** Resolves when the last job in line has had its turn. */
  line: Promise<void>;
  jobs: number;
  /** Changes to its files that this executor has heard of but not fetched. */
  changes: number;
  deletion: AbortController;
}

export interface Turn extends Disposable {
  container: HeldContainer;
  /** Aborted when the container is deleted. */
  deleted: AbortSignal;
}

/** The containers that this executor holds, and the jobs that wait for them. */
export class Containers implements AsyncDisposable {
  readonly #places = new Map<string, Place>();
  readonly #context: ContainerContext;
  readonly #executor: string;
  readonly #isDraining: () => boolean;
  readonly #resources = new DisposableStack();
  readonly #renew: () => Promise<void>;

  constructor(context: ContainerContext, bus: Bus, log: Logger, executor: string, isDraining: () => boolean) {
    this.#context = context;
    this.#executor = executor;
    this.#isDraining = isDraining;
    this.#renew = () => this.#renewOrRelease().catch((err: unknown) => log.warn({ err }, "could not renew containers"));
    this.#resources.use(setInterval(this.#renew, RENEW_INTERVAL_MS));
    const changeSchema = z.object({ workspace: z.string(), id: z.string(), is_deleted: z.boolean().optional() });
    this.#resources.use(
      bus.subscribe(subjects.changed("container"), changeSchema, ({ workspace, id, is_deleted }) => {
        const place = this.#places.get(`${workspace}/${id}`);
        if (place) place.changes++;
        if (is_deleted) place?.deletion.abort();
      }),
    );
  }

  /** Waits for the jobs ahead. Then gives the container, or the id of the executor that holds it. */
  async takeTurn({ workspace, pool }: JobOrigin, id: string): Promise<Turn | string> {
    const key = `${workspace}/${id}`;
    const place = this.#places.get(key) ?? {
      line: Promise.resolve(),
      jobs: 0,
      changes: 0,
      deletion: new AbortController(),
    };
    this.#places.set(key, place);
    const [ahead, own] = [place.line, Promise.withResolvers<void>()];
    place.line = own.promise;
    place.jobs++;
    using turn = new DisposableStack();
    turn.defer(() => {
      if (--place.jobs === 0 && !place.held) this.#places.delete(key);
      own.resolve();
    });
    await ahead;

    const { held, changes } = place;
    if (!held || changes > 0 || held.isInDoubt) {
      const askedAt = performance.now();
      const request = { workspace, id, executor: this.#executor, pool };
      const claim = await this.#context.registry.containers.ClaimContainer(request);
      if ("holder" in claim || claim.epoch !== held?.epoch) drop(place);
      if ("holder" in claim) return claim.holder;
      place.held ??= new HeldContainer(this.#context, workspace, this.#executor, claim);
      place.held.files.adopt(claim);
      place.held.validUntil = askedAt + TRUSTED_LEASE_MS;
      place.changes -= changes;
    }
    const container = place.held as HeldContainer;
    turn.defer(() => {
      container.activeAt = Date.now();
    });
    const owned = turn.move();
    return { container, deleted: place.deletion.signal, [Symbol.dispose]: () => owned.dispose() };
  }

  async #renewOrRelease(): Promise<void> {
    const holding = [...this.#places].flatMap(([key, place]) => (place.held ? { key, place, held: place.held } : []));
    if (holding.length === 0) return;
    const idle = holding.filter(({ place }) => place.jobs === 0).sort((a, b) => a.held.activeAt - b.held.activeAt);
    const released = this.#isDraining() ? idle : idle.slice(0, process.availableMemory() < LOW_MEMORY_BYTES ? 1 : 0);
    const containers = holding.map((it) => ({
      id: it.held.id,
      epoch: it.held.epoch,
      active_at: it.place.jobs > 0 ? Date.now() : it.held.activeAt,
      is_released: released.includes(it),
    }));
    const askedAt = performance.now();
    const renewing = this.#context.registry.containers.RenewContainers({ executor: this.#executor, containers });
    // A job that comes meanwhile must not claim it before the release has arrived.
    for (const { place } of released) {
      drop(place);
      place.line = renewing.then(
        () => {},
        () => {},
      );
    }
    const { revisions } = await renewing;
    for (const { key, place, held } of holding) {
      const revision = revisions[held.id];
      held.validUntil = revision === undefined ? 0 : askedAt + TRUSTED_LEASE_MS;
      if (revision !== undefined && revision > held.files.revision) place.changes++;
      if (
        revision === undefined &&
        place.jobs === 0 &&
        this.#places.get(key) === place &&
        (place.held ?? held) === held
      ) {
        drop(place);
        this.#places.delete(key);
      }
    }
  }

  /** Call it once the executor is draining and its jobs have ended. */
  async [Symbol.asyncDispose](): Promise<void> {
    this.#resources.dispose();
    await this.#renew();
  }
}

function drop(place: Place): void {
  place.held?.[Symbol.dispose]();
  place.held = undefined;
}
