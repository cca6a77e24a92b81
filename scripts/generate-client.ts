/** Writes the types of /openapi.json into libs/client. Only the type checker reads them, so they are not committed. */
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { describeApi } from "@toolyard/gateway";

// It runs there because it needs an older TypeScript than the project's.
execFileSync(
  "npm",
  ["exec", "--no", "--", "openapi-typescript", "--default-non-nullable=false", "--output=src/generated/api.ts"],
  {
    cwd: join(import.meta.dirname, "../libs/client"),
    input: JSON.stringify(await describeApi()),
    stdio: ["pipe", "ignore", "inherit"],
  },
);
