#!/usr/bin/env node
/** The `toolyard` command as users start it, on any Node from 20 on. */
import { join } from "node:path";
import { launch, ROOT } from "./set-up/launch.js";
import { ensurePackages } from "./set-up/packages.js";

const MAIN = join(ROOT, "apps/cli/src/main.ts");
const MAIN_NEEDS_NODE = 24;
/** These at most call the API, so a CI machine needs neither conda nor the servers for them. */
const CLIENT_COMMANDS = ["run", "tools", "secrets", "keys", "executions", "pools", "help", "--help", "-h", "--version"];

const args = process.argv.slice(2);
const runsHere =
  Number.parseInt(process.versions.node, 10) >= MAIN_NEEDS_NODE &&
  CLIENT_COMMANDS.includes(args[0] ?? "help") &&
  // `launch` explains a failure.
  (await ensurePackages(ROOT, process.env).then(
    () => true,
    () => false,
  ));
await (runsHere ? import(MAIN) : launch("node", [MAIN, ...args]));
