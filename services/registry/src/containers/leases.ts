/** Which executor holds a container. Its variables exist only there, so two must never hold one at once. */
import { type Claim, CONTAINER_LEASE_MS, requireRunning } from "@toolyard/jobs";
import type { RegistryHandlers } from "@toolyard/rpc";
import type { Collection } from "mongodb";
import { activeAt, type ContainerDocument, requireFound, toRecord, WITHOUT_ENTRIES } from "./documents.ts";

export function leaseService(
  containers: Collection<ContainerDocument>,
): Pick<RegistryHandlers["containers"], "ClaimContainer" | "RenewContainers"> {
  async function claim(workspace: string, _id: string, executor: string, pool: string): Promise<Claim> {
    const now = Date.now();
    const isFree = [{ holder: executor }, { held_until: { $not: { $gt: now } } }];
    const epoch = { $add: ["$epoch", { $cond: [{ $eq: ["$holder", executor] }, 0, 1] }] };
    const won = await containers.findOneAndUpdate(
      { _id, workspace, pool, expires_at: { $gt: now }, $or: isFree },
      [{ $set: { holder: executor, held_until: now + CONTAINER_LEASE_MS, epoch, ...activeAt(now) } }],
      { returnDocument: "after" },
    );
    if (won)
      return {
        container: toRecord(won),
        epoch: won.epoch,
        revision: won.revision,
        entries: won.entries,
        work: won.work,
      };
    const found = requireFound(await containers.findOne({ _id, workspace }, WITHOUT_ENTRIES), _id);
    requireRunning(toRecord(found), pool);
    return { holder: found.holder ?? "" };
  }

  return {
    ClaimContainer: ({ workspace, id, executor, pool }) => claim(workspace, id, executor, pool),

    async RenewContainers({ executor, containers: renewals }) {
      const now = Date.now();
      await containers.bulkWrite(
        renewals.map(({ id, epoch, active_at, is_released }) => {
          const lease = is_released ? { holder: "", held_until: 0 } : { held_until: now + CONTAINER_LEASE_MS };
          const update = [{ $set: { ...lease, ...activeAt(Math.min(active_at, now)) } }];
          return { updateOne: { filter: { _id: id, holder: executor, epoch }, update } };
        }),
      );
      const filter = { _id: { $in: renewals.map(({ id }) => id) }, holder: executor, expires_at: { $gt: now } };
      const held = await containers.find(filter, { projection: { revision: 1 } }).toArray();
      return { revisions: Object.fromEntries(held.map(({ _id, revision }) => [_id, revision])) };
    },
  };
}
