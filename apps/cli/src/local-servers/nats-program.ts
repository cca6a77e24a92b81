import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { ToolyardError } from "@toolyard/errors";
import { ensureDebianPackages } from "./debian.ts";

const NAME = "nats-server";

/** The nats-server on PATH, or else Debian's, which is downloaded into the cache on first use. */
export async function findNatsServer(cache: string): Promise<string> {
  const onPath = process.env.PATH?.split(delimiter)
    .map((folder) => join(folder, NAME))
    .find((path) => existsSync(path));
  if (onPath) return onPath;

  const folder = await ensureDebianPackages([NAME], join(cache, `debian-${NAME}`)).catch(
    (cause: Error & { stderr?: string }) => {
      const reason = (cause.stderr || cause.message).trim().split("\n").at(-1);
      throw new ToolyardError(
        "unavailable",
        `${NAME} is not on PATH, and apt could not fetch it (${reason}). Install it from https://nats.io/download/, ` +
          "or set TOOLYARD_NATS_URL.",
        { cause },
      );
    },
  );
  return join(folder, "usr/sbin", NAME);
}
