import { type JetStreamClient, type JetStreamManager, jetstreamManager } from "@nats-io/jetstream";
import { connect, createInbox, type NatsConnection } from "@nats-io/transport-node";
import { ToolyardError } from "@toolyard/errors";
import type { Logger } from "@toolyard/logging";
import { KiB, type SettingsOf, tlsOptions, tlsSettings } from "@toolyard/settings";
import { z } from "zod";
import { inboxOf } from "./permissions.ts";
import { tolerant } from "./tolerant.ts";

export const busSettings = {
  TOOLYARD_NATS_URL: z.string().describe("NATS servers, separated by commas. Without it, `up` runs one"),
  TOOLYARD_NATS_USER: z.string().describe("The NATS user"),
  TOOLYARD_NATS_PASSWORD: z.string().describe("The NATS user's password"),
  ...tlsSettings,
};

/** Larger jobs and transcripts go through the store. NATS takes 1 MiB by default, and a result also lists files. */
export const MAX_INLINE_BYTES = 256 * KiB;

const NO_RESPONDERS = 503;

/** A connection to NATS that reconnects for ever. */
export class Bus implements AsyncDisposable {
  readonly connection: NatsConnection;
  readonly manager: JetStreamManager;
  readonly jetstream: JetStreamClient;
  readonly #log: Logger;
  readonly #inbox: string;
  #connected = true;
  #reconnections = 0;

  private constructor(connection: NatsConnection, manager: JetStreamManager, inbox: string, log: Logger) {
    this.#inbox = inbox;
    this.connection = connection;
    this.manager = manager;
    this.jetstream = manager.jetstream();
    this.#log = log;
    void this.#followStatus();
  }

  static async connect(settings: SettingsOf<typeof busSettings>, name: string, log: Logger): Promise<Bus> {
    const inboxPrefix = inboxOf(settings.TOOLYARD_NATS_USER);
    const connection = await connect({
      name,
      servers: settings.TOOLYARD_NATS_URL.split(","),
      user: settings.TOOLYARD_NATS_USER,
      pass: settings.TOOLYARD_NATS_PASSWORD,
      inboxPrefix,
      tls: settings.TOOLYARD_NATS_URL.startsWith("tls:") ? tlsOptions(settings) : undefined,
      maxReconnectAttempts: -1,
      reconnectTimeWait: 250,
      pingInterval: 5000,
      // Capturing a stack for each request costs more than the request.
      noAsyncTraces: true,
    }).catch((cause: Error) => {
      throw new ToolyardError("unavailable", `Cannot connect to NATS (TOOLYARD_NATS_URL): ${cause.message}`, { cause });
    });
    return new Bus(connection, await jetstreamManager(connection, { checkAPI: false }), inboxPrefix, log);
  }

  get connected(): boolean {
    return this.#connected;
  }

  /** When this has changed, the server may have been restarted, and have lost what it had not flushed. */
  get reconnections(): number {
    return this.#reconnections;
  }

  /** Those that were configured, and the other nodes of their cluster. */
  get servers(): string[] {
    return this.connection.getServers().map(({ listen }) => listen);
  }

  /** Sends an event that is not stored: whoever is not listening misses it. */
  publish(subject: string, event: unknown = {}): void {
    this.connection.publish(subject, JSON.stringify(event));
  }

  /** Publishes, and waits until the server has the event, so that it is ahead of any job that the caller then sends. */
  async announce(subject: string, event: unknown = {}): Promise<void> {
    this.publish(subject, event);
    if (this.#connected) await this.connection.flush().catch(() => {});
  }

  /** Calls `onEvent` for each event that fits the schema, or a later release's form of it, until the result is disposed. */
  subscribe<T>(subject: string, schema: z.ZodType<T>, onEvent: (event: T, subject: string) => void): Disposable {
    const reader = tolerant(schema);
    let isWanted = true;
    const subscription = this.connection.subscribe(subject, {
      callback: (error, message) => {
        if (!isWanted || message?.headers?.code === NO_RESPONDERS) return;
        try {
          if (error) throw error;
          onEvent(reader.parse(message.data.length > 0 ? message.json() : {}), message.subject);
        } catch (problem) {
          // Only the error's name: its message may quote the event.
          this.#log.warn({ subject, problem: (problem as Error).name }, "dropped an event");
        }
      },
    });
    return {
      [Symbol.dispose]() {
        isWanted = false;
        // Telling the server would hold up the answer that the last event has made ready.
        setImmediate(() => subscription.unsubscribe());
      },
    };
  }

  /** Asks a question that may have any number of answers, and takes them until the result is disposed. */
  ask<T>(subject: string, schema: z.ZodType<T>, onAnswer: (answer: T) => void): Disposable {
    const reply = createInbox(this.#inbox);
    const answers = this.subscribe(reply, schema, onAnswer);
    this.connection.publish(subject, "", { reply });
    return answers;
  }

  async #followStatus(): Promise<void> {
    for await (const status of this.connection.status()) {
      if (status.type === "error") this.#log.error({ problem: status.error.message }, "NATS reported an error");
      if (status.type !== "disconnect" && status.type !== "reconnect") continue;
      this.#connected = status.type === "reconnect";
      if (this.#connected) this.#reconnections++;
      this.#log.warn(this.#connected ? "reconnected to NATS" : "lost the connection to NATS");
    }
    this.#connected = false;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    // Acknowledgements may still be in the send buffer.
    if (this.#connected) await this.connection.flush().catch(() => {});
    await this.connection.close();
  }
}
