import { type Bus, jobOfSubject, subjects } from "@toolyard/jobs";
import { LRUCache } from "lru-cache";

/** Stops the jobs that are cancelled. An answer tells the sender that this executor will report the job's end. */
export class Cancellations implements Disposable {
  readonly #running = new Map<string, AbortController>();
  /** A cancellation can overtake its job. */
  readonly #early = new LRUCache<string, true>({ max: 10_000, ttl: 60_000 });
  readonly #unsubscribe: () => void;

  constructor(bus: Bus) {
    const subscription = bus.connection.subscribe(subjects.cancel("*", "*"), {
      callback: (error, message) => {
        if (error) return;
        const { workspace, jobId } = jobOfSubject(message.subject);
        const key = `${workspace}.${jobId}`;
        const running = this.#running.get(key);
        if (!running) return void this.#early.set(key, true);
        running.abort();
        message.respond();
      },
    });
    this.#unsubscribe = () => subscription.unsubscribe();
  }

  /** Aborts the controller if the job is cancelled, until the result is disposed. */
  watch(workspace: string, jobId: string, controller: AbortController): Disposable {
    const key = `${workspace}.${jobId}`;
    if (this.#early.has(key)) controller.abort();
    this.#running.set(key, controller);
    return { [Symbol.dispose]: () => void (this.#running.get(key) === controller && this.#running.delete(key)) };
  }

  [Symbol.dispose](): void {
    this.#unsubscribe();
  }
}
