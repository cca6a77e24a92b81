import { randomUUID } from "node:crypto";
import { ToolyardError } from "@toolyard/errors";
import type { Caller, SecretRecord } from "@toolyard/rpc";
import type { Collection, Db } from "mongodb";
import { type AuditEntry, newEntry } from "../audit/entries.ts";
import type { WithOutbox } from "../audit/outbox.ts";
import { isDuplicateKey } from "../database/documents.ts";
import { requireRevision } from "../database/revisions.ts";
import type { Cipher, Sealed } from "./cipher.ts";

export interface SecretDocument extends WithOutbox {
  name: string;
  kind: SecretRecord["kind"];
  description: string;
  label?: string | undefined;
  is_shared?: boolean | undefined;
  owner: string;
  sealed: Sealed;
  revision: number;
  rotated?: { by: string; at: Date };
  created_at: Date;
  updated_at: Date;
}

export interface SecretChanges {
  value?: string | undefined;
  description?: string | undefined;
  label?: string | undefined;
  is_shared?: boolean | undefined;
  expected_revision?: number | undefined;
}

const contextOf = ({ workspace, name, kind }: Pick<SecretDocument, "workspace" | "name" | "kind">): string =>
  `${workspace}/${name}/${kind}`;

const entryOf = (caller: Caller, action: string, { _id, name, kind, revision }: SecretDocument): AuditEntry =>
  newEntry(caller, action, [_id, name], { kind, revision });

/** Secrets and variables, encrypted at rest. A change gives the new document, whose outbox the caller flushes. */
export class Vault {
  readonly #secrets: Collection<SecretDocument>;
  readonly #cipher: Cipher;

  private constructor(database: Db, cipher: Cipher) {
    this.#secrets = database.collection("secrets");
    this.#cipher = cipher;
  }

  /** Refuses to start without the key to every stored value, and moves them all to the current key. */
  static async open(database: Db, cipher: Cipher): Promise<Vault> {
    const vault = new Vault(database, cipher);
    const keyIds: string[] = await vault.#secrets.distinct("sealed.key_id");
    if (!keyIds.every((id) => cipher.knows(id))) {
      throw new ToolyardError(
        "invalid_request",
        "The vault holds secrets that were encrypted with another master key. Set TOOLYARD_MASTER_KEY to that key, or put the file master-key back in the data folder. To change keys, list the old one in TOOLYARD_OTHER_MASTER_KEYS.",
      );
    }
    for await (const secret of vault.#secrets.find({ "sealed.key_id": { $ne: cipher.currentKeyId } })) {
      const sealed = cipher.seal(vault.reveal(secret), contextOf(secret));
      await vault.#secrets.updateOne({ _id: secret._id, "sealed.data": secret.sealed.data }, { $set: { sealed } });
    }
    return vault;
  }

  reveal(secret: SecretDocument): string {
    return this.#cipher.open(secret.sealed, contextOf(secret));
  }

  list(workspace: string): Promise<SecretDocument[]> {
    return this.#secrets.find({ workspace }).sort({ name: 1 }).toArray();
  }

  /** Those of the names that exist and are of this kind. */
  async named(workspace: string, kind: SecretRecord["kind"], names: string[]): Promise<Map<string, SecretDocument>> {
    const found =
      names.length === 0 ? [] : await this.#secrets.find({ workspace, kind, name: { $in: names } }).toArray();
    return new Map(found.map((secret) => [secret.name, secret]));
  }

  async get(workspace: string, name: string): Promise<SecretDocument> {
    return (await this.#secrets.findOne({ workspace, name })) ?? notFound(name);
  }

  async create(
    caller: Caller,
    name: string,
    kind: SecretRecord["kind"],
    given: SecretChanges,
  ): Promise<SecretDocument> {
    const { workspace, owner } = caller;
    const now = new Date();
    const secret: SecretDocument = {
      _id: randomUUID(),
      workspace,
      name,
      kind,
      description: given.description ?? "",
      label: given.label,
      is_shared: given.is_shared,
      owner,
      sealed: this.#cipher.seal(given.value ?? "", contextOf({ workspace, name, kind })),
      revision: 1,
      created_at: now,
      updated_at: now,
    };
    secret.outbox = [entryOf(caller, "secret.created", secret)];
    await this.#secrets.insertOne(secret).catch((error: unknown) => {
      if (!isDuplicateKey(error)) throw error;
      throw new ToolyardError("conflict", `A secret or variable named '${name}' exists already.`, { param: "name" });
    });
    return secret;
  }

  async update(caller: Caller, secret: SecretDocument, given: SecretChanges): Promise<SecretDocument> {
    requireRevision(secret.kind, secret, given.expected_revision);
    const { value, description, label, is_shared } = given;
    const now = new Date();
    const rotation = value !== undefined && {
      sealed: this.#cipher.seal(value, contextOf(secret)),
      rotated: { by: caller.owner, at: now },
    };
    const revision = secret.revision + (rotation ? 1 : 0);
    const updated = await this.#secrets.findOneAndUpdate(
      // The entry names the revision, so the write holds only if no rotation came between.
      { _id: secret._id, revision: secret.revision },
      {
        $set: { description, label, is_shared, updated_at: now, revision, ...rotation },
        $push: { outbox: entryOf(caller, "secret.updated", { ...secret, revision }) },
      },
      { returnDocument: "after" },
    );
    if (updated) return updated;
    return this.update(caller, (await this.#secrets.findOne({ _id: secret._id })) ?? notFound(secret.name), given);
  }

  async remove(caller: Caller, secret: SecretDocument): Promise<SecretDocument> {
    const removed = await this.#secrets.findOneAndUpdate(
      { _id: secret._id },
      { $push: { outbox: { ...entryOf(caller, "secret.deleted", secret), deletes: true } } },
      { returnDocument: "after" },
    );
    return removed ?? notFound(secret.name);
  }
}

function notFound(name: string): never {
  throw new ToolyardError("not_found", `No shared secret or variable named '${name}'`);
}
