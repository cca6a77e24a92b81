import { addAbortListener, on } from "node:events";
import { promisify } from "node:util";
import { Client, credentials, Metadata, type MethodDefinition, type ServiceError } from "@grpc/grpc-js";
import type { TlsOptions } from "@toolyard/settings";
import { tracing } from "@toolyard/telemetry";
import type { ClientOf, Contract } from "./contract.ts";
import { channelOptions, loadContract, TOKEN_KEY } from "./definitions.ts";
import { addTrace, tracedRpc } from "./spans.ts";
import { doesNotAnswer, fromStatus } from "./wire-errors.ts";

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
        "grpc.service_config": JSON.stringify({ loadBalancingConfig: [{ round_robin: {} }] }),
        // A stream has no deadline, so only this notices a service that has frozen or vanished.
        "grpc.keepalive_time_ms": 10_000,
      },
    );
  }

  client<Service extends Contract>(contract: Service): ClientOf<Service> {
    const methods = Object.entries(loadContract(contract)).map(([name, method]) => {
      const send = (request: unknown, { deadlineMs = DEADLINE_MS } = {}): Promise<unknown> =>
        new Promise((resolve, reject) => {
          this.#client.makeUnaryRequest(
            method.path,
            method.requestSerialize,
            method.responseDeserialize,
            request,
            this.#metadata(),
            { deadline: Date.now() + deadlineMs },
            (error, response) => (error ? reject(fromStatus(error, this.#serviceName)) : resolve(response)),
          );
        });
      return [name, tracedRpc(method.path, send)];
    });
    return Object.fromEntries(methods);
  }

  /** An RPC with many answers and no deadline. If the signal is aborted, it fails with the signal's reason. */
  async *stream<Answer>(
    method: MethodDefinition<unknown, Answer>,
    request: unknown,
    signal: AbortSignal,
  ): AsyncGenerator<Answer> {
    const { path, requestSerialize, responseDeserialize } = method;
    const client = this.#client;
    await promisify(client.waitForReady.bind(client))(Date.now() + DEADLINE_MS).catch((cause: unknown) => {
      throw doesNotAnswer(this.#serviceName, cause);
    });
    signal.throwIfAborted();
    const rpc = client.makeServerStreamRequest(path, requestSerialize, responseDeserialize, request, this.#metadata());
    using _onAbort = addAbortListener(signal, () => rpc.cancel());
    // Unlike the stream's own iterator, this gives the answers that came before an error.
    const answers = on(rpc, "data", { close: ["end"] });
    try {
      for await (const [answer] of answers) yield answer;
    } catch (error) {
      signal.throwIfAborted();
      throw fromStatus(error as ServiceError, this.#serviceName);
    } finally {
      rpc.on("error", () => {}).cancel();
    }
  }

  #metadata(): Metadata {
    // Waiting for the channel lets an RPC ride out a restart of the service.
    const metadata = new Metadata({ waitForReady: true });
    if (tracing) addTrace(tracing, metadata);
    metadata.set(TOKEN_KEY, this.#token);
    return metadata;
  }

  [Symbol.dispose](): void {
    this.#client.close();
  }
}
