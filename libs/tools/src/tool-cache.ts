import { type Bus, type ContainerRecord, subjects } from "@toolyard/jobs";
import { LRUCache } from "lru-cache";
import { z } from "zod";
import { DRAFT_VERSION } from "./references.ts";
import type { ToolQuery } from "./resolved.ts";

/** The event that announces a change can be missed, so no answer is trusted for longer than this. */
const LIFETIME_MS = 30_000;

const keyOf = ({ workspace, key_id, tool, version, tool_type }: ToolQuery): string =>
  JSON.stringify([workspace, key_id, tool, version, tool_type]);

/** Keeps the registry's answers about tools, so that a warm call does not wait for it. */
export class ToolCache<Answer extends object> implements Disposable {
  readonly #answers = new LRUCache<string, { workspace: string; answer: Promise<Answer> }>({
    max: 2000,
    ttl: LIFETIME_MS,
  });
  readonly #ask: (query: ToolQuery) => Promise<Answer>;
  readonly #subscriptions = new DisposableStack();

  constructor(bus: Bus, ask: (query: ToolQuery) => Promise<Answer>, follows: "tool" | "container" = "tool") {
    this.#ask = ask;
    const changeSchema = z.object({ workspace: z.string() });
    this.#subscriptions.use(bus.subscribe(subjects.changed(follows), changeSchema, (it) => this.forget(it.workspace)));
    this.#subscriptions.use(bus.subscribe(subjects.changed("key"), z.unknown(), () => this.#answers.clear()));
  }

  get(query: ToolQuery): Promise<Answer> {
    // A draft is asked for rarely, and changes often.
    if (query.draft_hash || query.version === DRAFT_VERSION) return this.#ask(query);
    return this.#answers.get(keyOf(query))?.answer ?? this.remember(query, this.#ask(query));
  }

  remember(query: ToolQuery, answer: Promise<Answer>): Promise<Answer> {
    const key = keyOf(query);
    const entry = { workspace: query.workspace, answer };
    this.#answers.set(key, entry);
    answer.catch(() => this.#answers.peek(key) === entry && this.#answers.delete(key));
    return answer;
  }

  /** Also forgets the questions under way, whose answers may be from before the change. */
  forget(workspace: string): void {
    for (const [key, entry] of [...this.#answers.entries()]) {
      if (entry.workspace === workspace) this.#answers.delete(key);
    }
  }

  [Symbol.dispose](): void {
    this.#subscriptions.dispose();
  }
}

/** The part of the registry's client that finds containers. */
interface ContainerSource {
  containers: { GetContainer(request: { workspace: string; key_id: string; id: string }): Promise<ContainerRecord> };
}

/** With a container's id as the query's `tool`. An answer may not know yet that it has expired; its executor does. */
export function containerCache(bus: Bus, { containers }: ContainerSource): ToolCache<ContainerRecord> {
  return new ToolCache(
    bus,
    ({ workspace, key_id, tool: id = "" }) => containers.GetContainer({ workspace, key_id, id }),
    "container",
  );
}
