import { ToolyardError } from "@toolyard/errors";
import type { SettingsOf } from "@toolyard/settings";
import { MongoClient, MongoNetworkError, MongoServerSelectionError } from "mongodb";
import { z } from "zod";

export const databaseSettings = {
  TOOLYARD_MONGO_URL: z
    .string()
    .regex(/^mongodb(\+srv)?:\/\//, "must start with mongodb:// or mongodb+srv://")
    .describe("MongoDB's connection string, with its user and password. Without it, `up` runs a server"),
  TOOLYARD_MONGO_DATABASE: z.string().default("toolyard").describe("The MongoDB database"),
};

/** Less than an RPC's deadline, so that the caller learns what is down. */
const SERVER_WAIT_MS = 5000;

export async function connectToMongo(settings: SettingsOf<typeof databaseSettings>): Promise<MongoClient> {
  try {
    return await MongoClient.connect(settings.TOOLYARD_MONGO_URL, {
      appName: "toolyard-registry",
      serverSelectionTimeoutMS: SERVER_WAIT_MS,
      ignoreUndefined: true,
      // By default a write is acknowledged before it is on disk, and a crash of the server would lose it.
      writeConcern: { w: "majority", journal: true },
    });
  } catch (cause) {
    const message = `Cannot connect to MongoDB (TOOLYARD_MONGO_URL): ${(cause as Error).message}`;
    throw new ToolyardError("unavailable", message, { cause });
  }
}

/** Makes a service's methods fail as `unavailable`, which is worth retrying, while MongoDB is down. */
export function reportingOutages<Handlers extends Record<string, (request: never) => Promise<unknown>>>(
  handlers: Handlers,
): Handlers {
  const explain = (cause: unknown): never => {
    if (!(cause instanceof MongoNetworkError || cause instanceof MongoServerSelectionError)) throw cause;
    throw new ToolyardError("unavailable", "The database cannot be reached.", { cause, retryAfterSeconds: 2 });
  };
  const methods = Object.entries(handlers).map(([name, handler]) => [
    name,
    (request: never) => handler(request).catch(explain),
  ]);
  return Object.fromEntries(methods);
}
