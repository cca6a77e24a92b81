/** Writes the internal services' .proto files. With `--check` it writes nothing, and fails if one is stale. */
import { globSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { INTERNAL_PROTOS, internalContracts, PROTOS } from "../../libs/rpc/src/index.ts";
import { renderProtos } from "./render.ts";

const committed = new Map(
  globSync(INTERNAL_PROTOS, { cwd: PROTOS }).map((path) => [path, readFileSync(join(PROTOS, path), "utf8")]),
);
const wanted = renderProtos(internalContracts, [...committed.values()]);

for (const path of new Set([...committed.keys(), ...wanted.keys()])) {
  const text = wanted.get(path);
  if (text === committed.get(path)) continue;
  if (process.argv.includes("--check")) {
    console.error(`protos/${path} does not match its contract. Run \`npm run protos\`.`);
    process.exitCode = 1;
  } else if (text) {
    mkdirSync(dirname(join(PROTOS, path)), { recursive: true });
    writeFileSync(join(PROTOS, path), text);
  } else rmSync(join(PROTOS, path));
}
