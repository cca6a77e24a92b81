import { Bus, busSettings, Results } from "@toolyard/jobs";
import { createLogger } from "@toolyard/logging";
import { parseSettings } from "@toolyard/settings";
import { Store, storeSettings } from "@toolyard/store";
import { Client } from "minio";
import { MongoClient } from "mongodb";
import { sharedStack } from "./api.ts";
import type { Stack } from "./stack.ts";

/** Direct connections to a stack's MongoDB, NATS and MinIO, for `await using`. */
export async function connectToServers({ settings }: Stack = sharedStack()) {
  const mongo = await MongoClient.connect(settings.TOOLYARD_MONGO_URL);
  const bus = await Bus.connect(parseSettings(busSettings, settings), "test", createLogger("silent"));
  const { hostname, port } = new URL(settings.TOOLYARD_S3_URL);
  const s3 = new Client({
    endPoint: hostname,
    port: Number(port),
    useSSL: false,
    accessKey: settings.TOOLYARD_S3_ACCESS_KEY,
    secretKey: settings.TOOLYARD_S3_SECRET_KEY,
  });
  const store = await Store.open(parseSettings(storeSettings, settings));
  return {
    mongo,
    store,
    results: new Results(bus, store),
    database: mongo.db("toolyard"),
    bus,
    objectKeys: async (prefix = "") =>
      (await Array.fromAsync(s3.listObjectsV2("toolyard", prefix, true))).map((it) => it.name),
    readObject: (key: string) => store.get(key),
    [Symbol.asyncDispose]: async () =>
      void (await Promise.all([mongo.close(), store[Symbol.dispose](), bus[Symbol.asyncDispose]()])),
  };
}
