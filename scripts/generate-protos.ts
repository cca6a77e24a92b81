/** Writes the TypeScript types of the public, hand-written protos into libs/rpc. Only the type checker reads them, so they are not committed. */
import { execFileSync } from "node:child_process";
import { globSync, rmSync } from "node:fs";
import { join } from "node:path";

const root = join(import.meta.dirname, "..");
const protos = join(root, "protos");
const generated = join(root, "libs/rpc/src/generated");

// These must match the loader's options in libs/rpc/src/definitions.ts.
const loaderOptions = ["--keepCase", "--longs=Number", "--enums=String", "--defaults"];

rmSync(generated, { recursive: true, force: true });
execFileSync(
  join(root, "node_modules/.bin/proto-loader-gen-types"),
  [
    ...loaderOptions,
    "--includeComments",
    "--grpcLib=@grpc/grpc-js",
    "--importFileExtension=.ts",
    `--includeDirs=${protos}`,
    `--outDir=${generated}`,
    "--",
    ...globSync("toolyard/jobs/**/*.proto", { cwd: protos }),
  ],
  { cwd: protos, stdio: "inherit" },
);
