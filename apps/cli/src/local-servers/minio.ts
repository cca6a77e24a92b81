import { realpath } from "node:fs/promises";
import { join } from "node:path";
import { LOOPBACK } from "./ports.ts";
import type { Places, Recipe } from "./recipe.ts";

const PROBE_TIMEOUT_MS = 5000;

export async function minioRecipe(port: number, { folder, runtime }: Places): Promise<Recipe> {
  const password = await folder.password("MINIO");
  // This is a secret too: in some releases of MinIO the access key alone allows writes (CVE-2026-40344).
  const accessKey = await folder.password("MINIO_ACCESS_KEY");
  const url = `http://${LOOPBACK}:${port}`;
  return {
    name: "minio",
    settings: { TOOLYARD_S3_URL: url, TOOLYARD_S3_ACCESS_KEY: accessKey, TOOLYARD_S3_SECRET_KEY: password },
    command: async () => ({
      program: join(runtime, "bin/minio"),
      // The folder may be a link to another disk, which MinIO would refuse.
      args: ["server", "--quiet", `--address=${LOOPBACK}:${port}`, await realpath(await folder.subfolder("minio"))],
      env: {
        // It makes a folder for certificates in its home.
        HOME: folder.path,
        MINIO_ROOT_USER: accessKey,
        MINIO_ROOT_PASSWORD: password,
        MINIO_BROWSER: "off",
        MINIO_UPDATE: "off",
        MINIO_SCANNER_SPEED: "slowest",
      },
    }),
    // Its `live` and `ready` routes say yes before it can store anything.
    isReady: () =>
      fetch(`${url}/minio/health/cluster`, { method: "HEAD", signal: AbortSignal.timeout(PROBE_TIMEOUT_MS) }).then(
        (response) => response.ok,
        () => false,
      ),
  };
}
