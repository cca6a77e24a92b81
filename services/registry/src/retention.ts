import type { Logger } from "@toolyard/logging";
import type { Store } from "@toolyard/store";
import type { Conversations } from "./agents/conversations.ts";
import type { Containers } from "./containers/containers.ts";
import type { FileIndex } from "./files/file-index.ts";
import type { History } from "./history/history.ts";
import { RESTORABLE_MS } from "./tools/deletion.ts";
import type { Registry } from "./tools/registry.ts";

interface Swept extends Pick<Registry, "tools" | "objects" | "outbox"> {
  conversations: Conversations;
  containers: Containers;
  files: FileIndex;
  history: History;
  store: Store;
  retentionDays: number;
}

const HOUR_MS = 3600 * 1000;
/** Far longer than any build or request that could be about to refer to an object. */
const OBJECT_GRACE_MS = 24 * HOUR_MS;

/** Removes what has expired, at start and then every hour. Replicas may do so at the same time. */
export function keepSweeping(
  { tools, objects, outbox, conversations, containers, files, history, store, retentionDays }: Swept,
  log: Logger,
): AsyncDisposable {
  async function sweep(): Promise<void> {
    // No document may go with audit entries still in it.
    await outbox.flushAll();
    await files.removeExpired(store);
    const oldest = Date.now() - retentionDays * 24 * HOUR_MS;
    await history.removeFinishedBefore(oldest, store);
    await conversations.removeIdleSince(new Date(oldest));
    await containers.removeExpiredBefore(oldest);
    await tools.purge(new Date(Date.now() - RESTORABLE_MS - HOUR_MS));
    const settled = new Date(Date.now() - OBJECT_GRACE_MS);
    await files.removeUnlisted(store, settled);
    await objects.sweep(settled, (key) => tools.refersTo(key));
    log.info("removed what had expired");
  }

  let sweeping = Promise.resolve();
  const next = (): void => {
    sweeping = sweeping.then(sweep).catch((err: unknown) => log.warn({ err }, "could not remove what had expired"));
  };
  const timer = setInterval(next, HOUR_MS);
  next();
  return {
    async [Symbol.asyncDispose]() {
      clearInterval(timer);
      await sweeping;
    },
  };
}
