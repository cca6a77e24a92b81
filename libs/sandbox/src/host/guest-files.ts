import { createHash } from "node:crypto";
import { globSync, readFileSync } from "node:fs";
import { chmod, cp } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { GUEST } from "../paths.ts";
import { ensureCachedFolder } from "./cached-folder.ts";
import { nodeBuildOf, writeNodeSnapshot } from "./node-snapshot.ts";

const GUEST_SOURCE = join(import.meta.dirname, "../../guest");
/** Of Noto Sans, in the order in which charts fall back on them. SC has Japanese too. */
const FONTS = ["SC", "KR", "Devanagari", "Bengali", "Tamil", "Thai"];

/** The line of a .pth file by which every Python in a sandbox runs the guest's site/hooks.py as it starts. */
export const START_HOOK = `import _frozen_importlib_external as it; path = "${GUEST}/site/hooks.py"; exec(it.SourceFileLoader("hooks", path).get_code("hooks"), {"__file__": path})\n`;

/** Copies the guest into the cache: the sandbox's user may not be able to read it where Toolyard is installed. */
export function prepareGuestFiles({ cache, runtime }: { cache: string; runtime: string }): Promise<string> {
  const files = globSync(["**/*.py", "site/*.cjs", "bin/*", "etc/*"], { cwd: GUEST_SOURCE }).sort();
  const digest = createHash("sha256").update(FONTS.join()).update(nodeBuildOf(runtime));
  for (const file of files) digest.update(file).update(readFileSync(join(GUEST_SOURCE, file)));
  return ensureCachedFolder(join(cache, `guest-${digest.digest("hex").slice(0, 16)}`), async (draft) => {
    for (const file of files) {
      await cp(join(GUEST_SOURCE, file), join(draft, file));
      if (file.startsWith("bin/")) await chmod(join(draft, file), 0o755);
    }
    for (const [rank, family] of FONTS.entries()) {
      const font = `@expo-google-fonts/noto-sans-${family.toLowerCase()}/400Regular/NotoSans${family}_400Regular.ttf`;
      await cp(fileURLToPath(import.meta.resolve(font)), join(draft, `fonts/${rank}-NotoSans${family}.ttf`));
    }
    await writeNodeSnapshot(runtime, draft);
  });
}
