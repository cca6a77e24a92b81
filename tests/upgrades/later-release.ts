/** For `node --import`. Turns this release into a later one, whose executors can also run jobs of version 2. */
import { registerHooks } from "node:module";

registerHooks({
  load(url, context, nextLoad) {
    const loaded = nextLoad(url, context);
    if (!url.endsWith("/libs/jobs/src/versions.ts")) return loaded;
    return { ...loaded, source: String(loaded.source).replace("JOB_VERSIONS = [1]", "JOB_VERSIONS = [1, 2]") };
  },
});
