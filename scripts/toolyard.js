#!/usr/bin/env node
/** The `toolyard` command as users start it, on any Node from 20 on. */
import { join } from "node:path";
import { launch, ROOT } from "./set-up/launch.js";

await launch("node", [join(ROOT, "apps/cli/src/main.ts"), ...process.argv.slice(2)]);
