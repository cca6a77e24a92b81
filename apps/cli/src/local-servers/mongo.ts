import { join } from "node:path";
import { GiB, MiB, machineMemoryBytes } from "@toolyard/settings";
import { MongoClient, MongoServerError } from "mongodb";
import { LOOPBACK } from "./ports.ts";
import { type Places, type Recipe, USER } from "./recipe.ts";

export async function mongoRecipe(port: number, { folder, runtime }: Places): Promise<Recipe> {
  const password = await folder.password("MONGO");
  const url = `mongodb://${USER}:${password}@${LOOPBACK}:${port}/?authSource=admin`;
  return {
    name: "mongodb",
    settings: { TOOLYARD_MONGO_URL: url },
    command: async () => ({
      program: join(runtime, "bin/mongod"),
      args: [
        `--dbpath=${await folder.subfolder("mongodb")}`,
        `--bind_ip=${LOOPBACK}`,
        `--port=${port}`,
        "--nounixsocket",
        "--auth",
        "--quiet",
        // The default is half of the machine's memory, which the jobs need more.
        `--wiredTigerCacheSizeGB=${machineMemoryBytes() < 4 * GiB ? 0.25 : 0.5}`,
        // By default it keeps for ever the memory that a large document once took. This is in bytes a second.
        `--setParameter=tcmallocReleaseRate=${32 * MiB}`,
        // This sampling is most of what an idle server does.
        "--setParameter=diagnosticDataCollectionEnabled=false",
        // The log of a slow query would quote users' code.
        "--slowOpSampleRate=0",
      ],
    }),
    async isReady() {
      if (!(await canLogIn(url))) await createFirstUser(port, password);
      return true;
    },
    async isAlive() {
      // This command needs no login, which would cost more than the rest of an idle Toolyard.
      await using client = new MongoClient(`mongodb://${LOOPBACK}:${port}`);
      return (await client.db("admin").command({ ping: 1 })).ok === 1;
    },
  };
}

async function canLogIn(url: string): Promise<boolean> {
  await using client = new MongoClient(url);
  try {
    await client.db("admin").command({ ping: 1 });
    return true;
  } catch (error) {
    if (error instanceof MongoServerError && error.codeName === "AuthenticationFailed") return false;
    throw error;
  }
}

/** A server without users lets a loopback client create one, and do nothing else. */
async function createFirstUser(port: number, password: string): Promise<void> {
  await using client = new MongoClient(`mongodb://${LOOPBACK}:${port}`);
  try {
    await client.db("admin").command({ createUser: USER, pwd: password, roles: ["root"] });
  } catch (cause) {
    if (!(cause instanceof MongoServerError && cause.codeName === "Unauthorized")) throw cause;
    throw new Error("its data has another password; put back the passwords.env that belongs to it", { cause });
  }
}
