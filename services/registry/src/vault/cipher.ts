import { createCipheriv, createDecipheriv, hkdfSync, randomBytes } from "node:crypto";
import type { SettingsOf } from "@toolyard/settings";
import { z } from "zod";

const masterKeySchema = z.string().trim().min(32, "must be at least 32 random characters; try `openssl rand -hex 32`");

export const vaultSettings = {
  TOOLYARD_MASTER_KEY: masterKeySchema.describe("Encrypts the vault"),
  TOOLYARD_OTHER_MASTER_KEYS: z
    .string()
    .transform((list) => list.split(","))
    .pipe(z.array(masterKeySchema))
    .optional()
    .describe("Keys that only decrypt, separated by commas. At start, what they encrypted moves to the master key"),
};

export interface Sealed {
  /** Names the master key without revealing it. */
  key_id: string;
  /** The nonce, the ciphertext and the tag, in base 64. */
  data: string;
}

const ALGORITHM = "aes-256-gcm";
const NONCE_BYTES = 12;
const TAG_BYTES = 16;

/** Authenticated encryption. A value is bound to its context, so it cannot be copied onto another secret. */
export class Cipher {
  readonly currentKeyId: string;
  readonly #keys = new Map<string, Buffer>();

  constructor(settings: SettingsOf<typeof vaultSettings>) {
    const derive = (master: string, purpose: string, bytes: number): Buffer =>
      Buffer.from(hkdfSync("sha256", master, "", `toolyard vault ${purpose}`, bytes));
    const idOf = (master: string): string => derive(master, "key id", 8).toString("hex");
    for (const master of [settings.TOOLYARD_MASTER_KEY, ...(settings.TOOLYARD_OTHER_MASTER_KEYS ?? [])]) {
      this.#keys.set(idOf(master), derive(master, "encryption", 32));
    }
    this.currentKeyId = idOf(settings.TOOLYARD_MASTER_KEY);
  }

  knows(keyId: string): boolean {
    return this.#keys.has(keyId);
  }

  seal(value: string, context: string): Sealed {
    const nonce = randomBytes(NONCE_BYTES);
    const cipher = createCipheriv(ALGORITHM, this.#key(this.currentKeyId), nonce).setAAD(Buffer.from(context));
    const data = Buffer.concat([nonce, cipher.update(value), cipher.final(), cipher.getAuthTag()]);
    return { key_id: this.currentKeyId, data: data.toString("base64") };
  }

  open({ key_id, data }: Sealed, context: string): string {
    const bytes = Buffer.from(data, "base64");
    const decipher = createDecipheriv(ALGORITHM, this.#key(key_id), bytes.subarray(0, NONCE_BYTES));
    decipher.setAAD(Buffer.from(context)).setAuthTag(bytes.subarray(-TAG_BYTES));
    return Buffer.concat([decipher.update(bytes.subarray(NONCE_BYTES, -TAG_BYTES)), decipher.final()]).toString();
  }

  #key(id: string): Buffer {
    const key = this.#keys.get(id);
    if (!key) throw new Error("a secret was encrypted with a master key that this registry does not have");
    return key;
  }
}
