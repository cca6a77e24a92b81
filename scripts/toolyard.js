#!/usr/bin/env node
/** The `toolyard` command as users start it, on any Node from 20 on. */
import module from "node:module";
import { join } from "node:path";
import { cacheFolder } from "./set-up/cache.js";
import { launch, ROOT } from "./set-up/launch.js";
import { ensurePackages } from "./set-up/packages.js";
import { ensureSource } from "./set-up/source.js";

const MAIN = "apps/cli/src/main.ts";
const MAIN_NEEDS_NODE = 24;
/** These at most call the API, so a CI machine needs neither conda nor the servers for them. */
const CLIENT_COMMANDS = ["run", "tools", "secrets", "keys", "executions", "pools", "help", "--help", "-h", "--version"];

/** @returns {Promise<string>} the folder that Toolyard runs from */
async function setUpClient() {
  const root = await ensureSource(ROOT, cacheFolder());
  await ensurePackages(root, process.env);
  return root;
}

const args = process.argv.slice(2);
const isClient = CLIENT_COMMANDS.includes(args[0] ?? "help");
const runsHere = isClient && Number.parseInt(process.versions.node, 10) >= MAIN_NEEDS_NODE;
// `launch` explains a failure.
const clientRoot = runsHere && (await setUpClient().catch(() => undefined));
// Spares each call the stripping of types. Node's default folder is in /tmp, where another user could plant code.
const compiled = join(cacheFolder(), "compiled");
if (clientRoot) {
  module.enableCompileCache(compiled);
  await import(join(clientRoot, MAIN));
} else {
  if (isClient) process.env.NODE_COMPILE_CACHE ??= compiled;
  const withNats = args[0] === "up" && !process.env.TOOLYARD_NATS_URL;
  await launch("node", (root) => [join(root, MAIN), ...args], { withConsole: !isClient, withNats });
}
