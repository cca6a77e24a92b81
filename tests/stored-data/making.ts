import { ok } from "node:assert/strict";
import { mkdir, readFile, rm, writeFile } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import { BUS_USERS } from "@toolyard/jobs";
import { hashKey, serviceTokenSettings } from "@toolyard/rpc";
import { ROOT } from "../../scripts/set-up/launch.js";
import { connectToServers, newKey, type Settings, type Stack, startStack, temporaryFolder } from "../support/index.ts";
import { SETTINGS, toolyard } from "./fixture.ts";

/** The release that writes the folder: this checkout, or the one that the script is given. */
const CHECKOUT = process.argv[2] ?? ROOT;
const BUS_PASSWORDS = BUS_USERS.map((user) => `NATS_${user.toUpperCase().replaceAll("-", "_")}`);
const PASSWORDS = ["MONGO", "MINIO", "NATS", ...BUS_PASSWORDS, ...Object.keys(serviceTokenSettings)];

/** A generated key in the repository would look like a leaked one. */
export async function fakeKey(stack: Stack, key: string) {
  const { id } = await newKey({ stack, workspace: "kept", scopes: ["admin", "configure", "execute", "chat"] });
  await using servers = await connectToServers(stack);
  await servers.database.collection("keys").updateOne({ _id: id }, { $set: { hash: hashKey(key) } });
  return { id, key };
}

/** Keeps what `fill` has stored as a backup, and what it returns as contents.json, under the release's version. */
export async function makeFixture(kind: string, settings: Settings, fill: (stack: Stack) => Promise<object>) {
  await using scratch = await temporaryFolder();
  const [home, backup] = ["home", "backup.tar.gz"].map((name) => join(scratch.path, name));
  await mkdir(home);
  await writeFile(
    join(home, "passwords.env"),
    PASSWORDS.map((name) => `${name}='fake-password-of-the-fixtures-${name}'\n`).join(""),
  );
  const up = ["node", join(CHECKOUT, "apps/cli/src/main.ts"), "up"];
  await using stack = await startStack({ ...SETTINGS, ...settings, TOOLYARD_HOME: home }, up);
  const contents = await fill(stack);
  await stack.stop();
  // Each start writes it anew, with this machine's paths.
  await rm(join(home, "nats.conf"));
  await toolyard("backup", backup, home);

  const tar = gunzipSync(await readFile(backup));
  const places = [ROOT, CHECKOUT, `${homedir()}/`, process.env.TOOLYARD_CACHE, process.env.TOOLYARD_RUNTIME];
  for (const local of places.filter(Boolean)) ok(!tar.includes(local), `The backup mentions ${local}.`);

  const { version } = JSON.parse(await readFile(join(CHECKOUT, "package.json"), "utf8"));
  const fixture = join(import.meta.dirname, kind, version);
  await mkdir(fixture, { recursive: true });
  // Most of it is MongoDB's empty journal, which the backup's quick compression leaves several times as large.
  await writeFile(join(fixture, "backup.tar.gz"), gzipSync(tar, { level: 9 }), { flag: "wx" });
  await writeFile(join(fixture, "contents.json"), JSON.stringify(contents, null, 2));
  console.log(`Made ${fixture}.`);
}
