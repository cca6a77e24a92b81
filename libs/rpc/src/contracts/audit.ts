import { z } from "zod";
import { method } from "../contract.ts";
import { named } from "../wire/from-schema.ts";
import { caller, emptyByDefault } from "./fields.ts";

/** Each action has details of its own, and the trail holds those of every release. So a detail can be any value. */
const detail: z.ZodType = z.lazy(() => anyValue);
const details = z.record(z.string(), detail);
const anyValue = named("Detail", z.union([z.string(), z.number(), z.boolean(), z.null(), z.array(detail), details]));

export const auditEntrySchema = named(
  "AuditEntry",
  z.object({
    id: z.string(),
    at: z.iso.datetime(),
    action: z.string(),
    key_id: z.string(),
    targets: z.array(z.string()),
    details,
  }),
);

/** Every change and every run. */
export const audit = {
  name: "toolyard.registry.v1.AuditService",
  methods: {
    /** Gives the newest first. */
    ListAudit: method(
      {
        caller,
        limit: z.int(),
        /** The id of the last entry of the page before. */
        after: emptyByDefault,
        action: z.string().optional(),
        key_id: z.string().optional(),
        /** The id or name of something that the entry is about. */
        target: z.string().optional(),
        /** Both times are in milliseconds since 1970. */
        since: z.int().optional(),
        until: z.int().optional(),
      },
      { entries: z.array(auditEntrySchema), has_more: z.boolean() },
    ),
    /**
     * Records an order that a gateway gives on the bus, such as a drain, with one entry for each target.
     * The gateway does so first, so that no crash hides an order.
     */
    RecordOrder: method({ caller, action: z.string(), targets: z.array(z.string()), details: details.default({}) }, {}),
  },
};
