import {
  claimSchema,
  containerChangesSchema,
  containerEntrySchema,
  containerRecordSchema,
  containerSettingsSchema,
  heldStateSchema,
  holderWorkSchema,
} from "@toolyard/jobs";
import { z } from "zod";
import { method } from "../contract.ts";
import { named } from "../wire/from-schema.ts";
import { asker } from "./fields.ts";

const container = named("Container", containerRecordSchema);
const entries = z.array(named("ContainerEntry", containerEntrySchema));
named("HeldState", heldStateSchema);
named("HolderWork", holderWorkSchema);

const byId = { ...asker, id: z.string() };
const asExecutor = { workspace: z.string(), id: z.string(), executor: z.string() };
/** The most that a container's files may add up to. */
const max_bytes = z.int().optional();

/** `active_at` is in milliseconds since 1970. */
const renewal = named(
  "Renewal",
  z.object({ id: z.string(), epoch: z.int(), active_at: z.int(), is_released: z.boolean() }),
);

/** Containers and the lists of their files, whose bytes go to and from the object store directly. */
export const containers = {
  name: "toolyard.registry.v1.ContainerService",
  methods: {
    CreateContainer: method({ ...asker, settings: named("ContainerSettings", containerSettingsSchema) }, container),
    GetContainer: method(byId, container),
    ListContainers: method(
      {
        ...asker,
        limit: z.int(),
        order: z.enum(["asc", "desc"]),
        after: z.string().optional(),
        name: z.string().optional(),
      },
      { containers: z.array(container) },
    ),
    DeleteContainer: method(byId, {}),
    ListContainerEntries: method(byId, { entries }),
    /** Lists uploads whose bytes are already stored, and gives their entries. */
    AddContainerFiles: method({ ...byId, entries, max_bytes }, { entries }),
    /** Removes only this entry, and not a newer one at its path. */
    RemoveContainerFile: method({ ...byId, entry_id: z.string(), path: z.string() }, {}),

    /** Gives the container to the executor, or names the one that holds it. */
    ClaimContainer: method({ ...asExecutor, pool: z.string() }, claimSchema),
    /** Gives the revisions of the containers that the executor still holds, by their ids. */
    RenewContainers: method(
      { executor: z.string(), containers: z.array(renewal) },
      { revisions: z.record(z.string(), z.int()) },
    ),
    /** Saves what a job has changed. It is refused unless the executor still holds the container. */
    ChangeContainer: method(
      { ...asExecutor, epoch: z.int(), changes: named("ContainerChanges", containerChangesSchema), max_bytes },
      { revision: z.int() },
    ),
  },
};
