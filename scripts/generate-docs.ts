/** Writes the pages of the manual that come from the code. */
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { generatedPages } from "./docs/pages.ts";

for (const [path, text] of Object.entries(await generatedPages())) {
  writeFileSync(join(import.meta.dirname, "..", path), text);
}
