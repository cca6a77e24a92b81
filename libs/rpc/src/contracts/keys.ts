import { z } from "zod";
import { method } from "../contract.ts";
import { named } from "../wire/from-schema.ts";
import { caller, emptyByDefault } from "./fields.ts";

const key = named(
  "Key",
  caller.extend({
    name: z.string(),
    /** All three times are in seconds since 1970. */
    created_at: z.int(),
    expires_at: z.int().optional(),
    last_used_at: z.int().optional(),
    /** The setting that holds the key, if one does. */
    setting: z.string().optional(),
  }),
);
export type KeyRecord = z.output<typeof key>;

/** The workspaces whose keys a request may touch. */
const reach = named("KeyReach", z.object({ workspace: z.string(), every_workspace: z.boolean() }));
export type KeyReach = z.output<typeof reach>;

/** API keys. Only their hashes are stored. */
export const keys = {
  name: "toolyard.registry.v1.KeyService",
  methods: {
    /** Fails with invalid_api_key if the key is unknown or revoked. The gateway checks the expiry, as it keeps the answer. */
    Authenticate: method({ key_hash: z.string() }, key),
    /** The owner is by default the new key's id. The secret is the bearer token, which cannot be read again. */
    CreateKey: method(
      {
        caller,
        ...key.pick({ name: true, workspace: true, scopes: true, expires_at: true }).shape,
        owner: emptyByDefault,
      },
      { key, secret: z.string() },
    ),
    /** Gives the newest first. */
    ListKeys: method({ reach }, { keys: z.array(key) }),
    RevokeKey: method({ caller, reach, id: z.string() }, key),
  },
};
