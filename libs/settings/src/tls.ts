import { readFileSync } from "node:fs";
import { z } from "zod";
import type { SettingsOf } from "./parse.ts";

function pemFile(description: string): z.ZodType<string | undefined> {
  const read = z.string().transform((path, context) => {
    try {
      return readFileSync(path, "utf8");
    } catch (error) {
      context.addIssue(`cannot be read (${(error as NodeJS.ErrnoException).code})`);
      return z.NEVER;
    }
  });
  return read.optional().describe(description);
}

/** Each setting names a PEM file, and is parsed into that file's content. */
export const tlsSettings = {
  TOOLYARD_TLS_CERT_FILE: pemFile("This service's certificate, for what it serves and for servers that ask for one"),
  TOOLYARD_TLS_KEY_FILE: pemFile("The key of this service's certificate"),
  TOOLYARD_TLS_CA_FILE: pemFile("The authority to trust for NATS, S3 and the registry; by default, the public ones"),
};

export interface TlsOptions {
  cert?: string | undefined;
  key?: string | undefined;
  ca?: string | undefined;
}

export function tlsOptions(settings: Partial<SettingsOf<typeof tlsSettings>>): TlsOptions {
  return {
    cert: settings.TOOLYARD_TLS_CERT_FILE,
    key: settings.TOOLYARD_TLS_KEY_FILE,
    ca: settings.TOOLYARD_TLS_CA_FILE,
  };
}
