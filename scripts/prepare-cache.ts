/** Puts into TOOLYARD_CACHE what an executor would install at its first start, so that an image can be read-only. */
import { folderSettings, prepareDefaultEnvironment } from "@toolyard/execution";
import { createLogger } from "@toolyard/logging";
import { prepareGuestFiles } from "@toolyard/sandbox";
import { parseSettings } from "@toolyard/settings";

const settings = parseSettings(folderSettings, process.env);
await prepareDefaultEnvironment(settings, createLogger("info"));
await prepareGuestFiles({ cache: settings.TOOLYARD_CACHE, runtime: settings.TOOLYARD_RUNTIME });
