import { Client, credentials, Metadata } from "@grpc/grpc-js";
import type { TlsOptions } from "@toolyard/settings";
import { tracing } from "@toolyard/telemetry";
import { type ClientOf, channelOptions, loadService } from "./definitions.ts";
import { addTrace, tracedCall } from "./spans.ts";
import { fromStatus } from "./wire-errors.ts";

const DEADLINE_MS = 10_000;

/** A connection to one internal service, made on first use. */
export class RpcChannel implements Disposable {
  readonly #client: Client;
  readonly #serviceName: string;
  readonly #token: string;

  constructor(serviceName: string, address: string, token: string, tls: TlsOptions | undefined) {
    this.#serviceName = serviceName;
    this.#token = token;
    this.#client = new Client(
      address,
      tls ? credentials.createSsl(tls.ca ? Buffer.from(tls.ca) : null) : credentials.createInsecure(),
      {
        ...channelOptions,
        "grpc.initial_reconnect_backoff_ms": 100,
        "grpc.max_reconnect_backoff_ms": 1000,
        "grpc.enable_http_proxy": 0,
      },
    );
  }

  client<Definition>(fullName: string): ClientOf<Definition> {
    const calls = Object.entries(loadService(fullName)).map(([name, method]) => {
      const send = (request: unknown, { deadlineMs = DEADLINE_MS } = {}): Promise<unknown> =>
        new Promise((resolve, reject) => {
          // Waiting for the channel lets a call ride out a restart of the service.
          const metadata = new Metadata({ waitForReady: true });
          if (tracing) addTrace(tracing, metadata);
          metadata.set("authorization", `Bearer ${this.#token}`);
          this.#client.makeUnaryRequest(
            method.path,
            method.requestSerialize,
            method.responseDeserialize,
            request,
            metadata,
            { deadline: Date.now() + deadlineMs },
            (error, response) => (error ? reject(fromStatus(error, this.#serviceName)) : resolve(response)),
          );
        });
      return [name, tracedCall(method.path, send)];
    });
    return Object.fromEntries(calls);
  }

  [Symbol.dispose](): void {
    this.#client.close();
  }
}
