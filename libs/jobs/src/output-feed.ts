import type { Bus } from "./bus.ts";
import { type OutputEvent, outputEventSchema } from "./events.ts";

const feedsByBus = new WeakMap<Bus, Map<string, OutputFeed>>();

/**
 * The text that a running job has published on one subject. All the job's watches in a process share one feed, and
 * each reads it at its own pace, so a further reader costs neither a copy nor traffic on the bus.
 */
export class OutputFeed {
  /** The newest attempt that has written. */
  attempt = 0;
  /** That attempt's events by their sequence number. An event that was missed leaves a gap. */
  pieces: (string | undefined)[] = [];
  readonly #listeners = new Set<() => void>();
  readonly #subscriptions = new DisposableStack();

  /** Calls `onEvent` until the result is disposed. `replaySubject` is where to ask for what was published before. */
  static join(
    bus: Bus,
    subject: string,
    replaySubject?: string,
    onEvent = (): void => {},
  ): Disposable & { feed: OutputFeed } {
    const feeds = feedsByBus.get(bus) ?? new Map<string, OutputFeed>();
    const feed = feeds.get(subject) ?? new OutputFeed(bus, subject, replaySubject);
    feedsByBus.set(bus, feeds.set(subject, feed));
    feed.#listeners.add(onEvent);
    return {
      feed,
      [Symbol.dispose]() {
        feed.#listeners.delete(onEvent);
        if (feed.#listeners.size > 0) return;
        feeds.delete(subject);
        feed.#subscriptions.dispose();
      },
    };
  }

  private constructor(bus: Bus, subject: string, replaySubject: string | undefined) {
    const add = (event: OutputEvent): void => this.#add(event);
    this.#subscriptions.use(bus.subscribe(subject, outputEventSchema, add));
    if (replaySubject) this.#subscriptions.use(bus.ask(replaySubject, outputEventSchema, add));
  }

  #add({ attempt, sequence, text }: OutputEvent): void {
    if (attempt < this.attempt) return;
    if (attempt > this.attempt) this.pieces = [];
    this.attempt = attempt;
    this.pieces[sequence] = text;
    for (const listener of this.#listeners) listener();
  }
}
