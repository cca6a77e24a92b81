import { randomBytes } from "node:crypto";
import { ToolyardError } from "@toolyard/errors";
import { hashKey, type KeyRecord, type RegistryHandlers } from "@toolyard/rpc";
import type { Outbox } from "../audit/outbox.ts";
import { toSeconds } from "../database/documents.ts";
import type { EndedKeys } from "./ended-keys.ts";
import { type KeyDocument, type KeyStore, newKeyId } from "./key-store.ts";

export function keyService(keys: KeyStore, outbox: Outbox, endedKeys: EndedKeys): RegistryHandlers["keys"] {
  /** The key is revoked whether or not this succeeds, and the next regular pass does what is left. */
  const cancelWork = (): Promise<void> => endedKeys.cancelWork().catch(() => {});

  return {
    async Authenticate({ key_hash }) {
      const key = await keys.use(key_hash);
      if (!key) throw new ToolyardError("invalid_api_key", "Invalid API key: it is unknown or has been revoked.");
      return toKeyRecord(key);
    },

    async CreateKey({ name, workspace, owner, scopes, expires_at, caller }) {
      const id = newKeyId();
      const secret = `ty-${randomBytes(32).toString("hex")}`;
      const key = await keys.add(caller, {
        _id: id,
        hash: hashKey(secret),
        name,
        workspace,
        owner: owner || id,
        scopes,
        created_at: new Date(),
        expires_at: expires_at === undefined ? undefined : new Date(expires_at * 1000),
      });
      await outbox.flush("keys", key);
      return { key: toKeyRecord(key), secret };
    },

    ListKeys: async ({ reach }) => ({ keys: (await keys.list(reach)).map(toKeyRecord) }),

    async RevokeKey({ reach, id, caller }) {
      const key = await keys.find(reach, id);
      if (!key) throw new ToolyardError("not_found", `No key has the id "${id}".`, { param: "id" });
      if (key.setting) {
        throw new ToolyardError("conflict", `This key is set in ${key.setting}. Remove it there and restart Toolyard.`);
      }
      const revoked = await keys.revoke(caller, key);
      // This comes before gateways hear of it: they cancel the jobs that they wait for, and queued ones would move up.
      await cancelWork();
      if (revoked) await outbox.flush("keys", revoked);
      // A gateway may have sent one more job meanwhile.
      await cancelWork();
      await endedKeys.settled();
      return toKeyRecord(key);
    },
  };
}

export function toKeyRecord(key: KeyDocument): KeyRecord {
  return {
    id: key._id,
    name: key.name,
    workspace: key.workspace,
    owner: key.owner,
    scopes: key.scopes,
    created_at: toSeconds(key.created_at),
    expires_at: key.expires_at && toSeconds(key.expires_at),
    last_used_at: key.last_used_at && toSeconds(key.last_used_at),
    setting: key.setting,
  };
}
