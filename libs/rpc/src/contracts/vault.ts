import { z } from "zod";
import { method } from "../contract.ts";
import { named } from "../wire/from-schema.ts";
import { caller, expected_revision } from "./fields.ts";

const kind = named("SecretKind", z.enum(["secret", "variable"]));

const secret = named(
  "Secret",
  z.object({
    id: z.string(),
    name: z.string(),
    kind,
    description: z.string(),
    /** Only a variable's value can be read. */
    value: z.string().optional(),
    revision: z.int(),
    /** The secret's owner. */
    created_by: z.string(),
    last_rotated_by: z.string().optional(),
    last_rotated_at: z.iso.datetime().optional(),
    created_at: z.iso.datetime(),
    updated_at: z.iso.datetime(),
    /** The free-form name of a secret that was stored as an h2oGPTe key. */
    label: z.string().optional(),
    /** Whether h2oGPTe's routes list it for other people. That gives them no use of it. */
    is_shared: z.boolean(),
  }),
);
export type SecretRecord = z.output<typeof secret>;

/** A tool that declares a secret. Version 0 is its draft. */
const reference = named("SecretReference", z.object({ tool_id: z.string(), tool_name: z.string(), version: z.int() }));
export type SecretReference = z.output<typeof reference>;

const byName = { caller, name: z.string() };
const writable = secret.pick({ value: true, description: true, label: true, is_shared: true }).partial().shape;

/** Secrets, whose values can only be written, and variables, whose values can be read too. */
export const vault = {
  name: "toolyard.registry.v1.VaultService",
  methods: {
    CreateSecret: method({ ...byName, kind, ...writable }, secret),
    UpdateSecret: method({ ...byName, ...writable, expected_revision }, secret),
    GetSecret: method(byName, secret),
    ListSecrets: method({ caller }, { secrets: z.array(secret) }),
    DeleteSecret: method(byName, secret),
    ListReferences: method(byName, { references: z.array(reference) }),
  },
};
