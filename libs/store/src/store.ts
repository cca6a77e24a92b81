import http from "node:http";
import https from "node:https";
import { Readable } from "node:stream";
import { ToolyardError } from "@toolyard/errors";
import { MiB, type SettingsOf, tlsOptions, tlsSettings } from "@toolyard/settings";
import { Client, S3Error } from "minio";
import PQueue from "p-queue";
import pRetry from "p-retry";
import { z } from "zod";
import { objectKeys } from "./keys.ts";

export const storeSettings = {
  TOOLYARD_S3_URL: z.url({ protocol: /^https?$/ }).describe("MinIO, or any other S3 server. Without it, `up` runs one"),
  TOOLYARD_S3_ACCESS_KEY: z.string().describe("The S3 user"),
  TOOLYARD_S3_SECRET_KEY: z.string().describe("The S3 user's password"),
  TOOLYARD_S3_BUCKET: z.string().default("toolyard").describe("The bucket; made if it is missing"),
  TOOLYARD_S3_REGION: z.string().default("us-east-1").describe("The bucket's region"),
  ...tlsSettings,
};

/** The client holds a part in memory while it sends it. */
const PART_BYTES = 8 * MiB;
const OUTAGE_ALLOWANCE_MS = 5000;
const RETRY_MS = 250;
const SILENCE_TIMEOUT_MS = 30_000;

export interface WriteOptions {
  /** By default, the object survives a power cut once the write resolves. With false, only after the next `flush`. */
  flush?: boolean;
}

/** One bucket, through plain S3 requests. */
export class Store implements Disposable {
  readonly #client: Client;
  readonly #bucket: string;
  readonly #agent: http.Agent;
  readonly #flushes = new PQueue({ concurrency: 1 });
  #lastFlush = Promise.resolve();

  private constructor(settings: SettingsOf<typeof storeSettings>) {
    const url = new URL(settings.TOOLYARD_S3_URL);
    const useSSL = url.protocol === "https:";
    const transport = useSSL ? https : http;
    this.#bucket = settings.TOOLYARD_S3_BUCKET;
    this.#agent = new transport.Agent({ keepAlive: true, timeout: SILENCE_TIMEOUT_MS, ...tlsOptions(settings) });
    const request = (options: http.RequestOptions, onResponse: (response: http.IncomingMessage) => void) => {
      // A frozen server must fail the request; a slow reader of the response must not.
      const sent = transport.request(options, onResponse);
      const giveUp = (): void => void sent.destroy(new Error("the object store does not answer"));
      return sent.once("timeout", giveUp).once("response", () => sent.off("timeout", giveUp));
    };
    this.#client = new Client({
      endPoint: url.hostname,
      port: Number(url.port) || (useSSL ? 443 : 80),
      useSSL,
      accessKey: settings.TOOLYARD_S3_ACCESS_KEY,
      secretKey: settings.TOOLYARD_S3_SECRET_KEY,
      region: settings.TOOLYARD_S3_REGION,
      partSize: PART_BYTES,
      transport: { request: request as typeof http.request },
      transportAgent: this.#agent,
    });
  }

  static async open(settings: SettingsOf<typeof storeSettings>): Promise<Store> {
    const store = new Store(settings);
    await translated(store.#ensureBucket());
    return store;
  }

  async #ensureBucket(): Promise<void> {
    if (await this.#client.bucketExists(this.#bucket)) return;
    await this.#client.makeBucket(this.#bucket).catch((error: unknown) => {
      if (!(error instanceof S3Error && error.code === "BucketAlreadyOwnedByYou")) throw error;
    });
  }

  /**
   * Makes every finished write, by any process, survive a power cut. MinIO flushes an object's bytes, but not the
   * rename that puts them in place. Flushing another object commits the file system's journal, and that rename with it.
   */
  flush(): Promise<void> {
    // A flush that has begun may have missed the caller's write, but one that still waits can be shared.
    if (this.#flushes.size === 0) {
      this.#lastFlush = this.#flushes.add(async () => {
        await this.put(objectKeys.flush, Buffer.alloc(0), { flush: false });
        await this.remove(objectKeys.flush);
      });
    }
    return this.#lastFlush;
  }

  async put(key: string, content: Buffer, { flush = true }: WriteOptions = {}): Promise<void> {
    await withRetries(() => this.#client.putObject(this.#bucket, key, content));
    if (flush) await this.flush();
  }

  /** Stores a stream in bounded memory and returns its size. If the source fails, nothing stays stored. */
  async putStream(key: string, source: AsyncIterable<Buffer>, { flush = true }: WriteOptions = {}): Promise<number> {
    const chunks = source[Symbol.asyncIterator]();
    const opening: Buffer[] = [];
    let bytes = 0;
    while (bytes <= PART_BYTES) {
      const next = await chunks.next();
      if (next.done) {
        await this.put(key, Buffer.concat(opening), { flush });
        return bytes;
      }
      opening.push(next.value);
      bytes += next.value.length;
    }
    // The client would wait for ever on a source that fails, so the upload is ended and then removed.
    let failure: { error: unknown } | undefined;
    async function* whole(): AsyncGenerator<Buffer> {
      yield* opening.splice(0);
      try {
        for await (const chunk of { [Symbol.asyncIterator]: () => chunks }) {
          bytes += chunk.length;
          yield chunk;
        }
      } catch (error) {
        failure = { error };
      }
    }
    await translated(this.#client.putObject(this.#bucket, key, Readable.from(whole(), { objectMode: false })));
    if (failure) {
      await this.remove(key);
      throw failure.error;
    }
    if (flush) await this.flush();
    return bytes;
  }

  /** The caller reads the stream to its end or destroys it. */
  getStream(key: string): Promise<Readable> {
    return withRetries(() => this.#client.getObject(this.#bucket, key));
  }

  async get(key: string): Promise<Buffer> {
    // `buffer` of node:stream/consumers would make further copies, by way of a Blob.
    return Buffer.concat(await translated((await this.getStream(key)).toArray()));
  }

  async sizeOf(key: string): Promise<number> {
    return (await withRetries(() => this.#client.statObject(this.#bucket, key))).size;
  }

  /** The bytes do not pass through this process. */
  async copy(from: string, to: string, { flush = true }: WriteOptions = {}): Promise<void> {
    await withRetries(() => this.#client.copyObject(this.#bucket, to, `/${this.#bucket}/${from}`));
    if (flush) await this.flush();
  }

  list(prefix: string): Promise<{ name: string; lastModified: Date }[]> {
    return translated(Array.fromAsync(this.#client.listObjectsV2(this.#bucket, prefix, true)));
  }

  async removeUnder(prefix: string): Promise<void> {
    await this.removeAll((await this.list(prefix)).map(({ name }) => name));
  }

  async removeAll(keys: string[]): Promise<void> {
    // S3 answers 200 and lists the objects that it has not removed.
    const refused = await translated(this.#client.removeObjects(this.#bucket, keys));
    if (refused.length > 0)
      throw new ToolyardError("unavailable", `The object store did not remove ${refused.length} of the objects.`);
  }

  /** Removing an object that is not there succeeds. */
  async remove(key: string): Promise<void> {
    await translated(this.#client.removeObject(this.#bucket, key));
  }

  [Symbol.dispose](): void {
    this.#agent.destroy();
  }
}

/** Rides out a restart of the server. */
function withRetries<T>(request: () => Promise<T>): Promise<T> {
  return pRetry(() => translated(request()), {
    retries: Number.POSITIVE_INFINITY,
    minTimeout: RETRY_MS,
    factor: 1,
    maxRetryTime: OUTAGE_ALLOWANCE_MS,
    shouldRetry: ({ error }) => (error as ToolyardError).code === "unavailable",
  });
}

async function translated<T>(request: Promise<T>): Promise<T> {
  try {
    return await request;
  } catch (cause) {
    if (cause instanceof S3Error && (cause.code === "NoSuchKey" || cause.code === "NotFound")) {
      throw new ToolyardError("not_found", "The stored content is gone.", { cause });
    }
    if (cause instanceof S3Error && cause.code === "XMinioStorageFull") {
      throw new ToolyardError("unavailable", "The object store's disk is full.", { cause, retryAfterSeconds: 10 });
    }
    const reason = cause instanceof S3Error ? `refused a request (${cause.code})` : "cannot be reached";
    throw new ToolyardError("unavailable", `The object store ${reason}.`, { cause, retryAfterSeconds: 1 });
  }
}
