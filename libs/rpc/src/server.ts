import { hash, timingSafeEqual } from "node:crypto";
import { promisify } from "node:util";
import {
  type handleUnaryCall,
  logVerbosity,
  type Metadata,
  Server,
  ServerCredentials,
  setLogVerbosity,
} from "@grpc/grpc-js";
import { ToolyardError } from "@toolyard/errors";
import type { Logger } from "@toolyard/logging";
import type { TlsOptions } from "@toolyard/settings";
import { tracing } from "@toolyard/telemetry";
import { channelOptions, type HandlersOf, loadService } from "./definitions.ts";
import { traceAnswer } from "./spans.ts";
import { toStatus } from "./wire-errors.ts";

// The library would write its own lines among the JSON logs, about errors that it also reports.
if (!process.env.GRPC_VERBOSITY) setLogVerbosity(logVerbosity.NONE);

/** A service that may call, and which calls it may make: patterns of `Service/Method`. */
export interface Peer {
  token: string;
  calls: RegExp;
}

/** Returns the port, which is a free one if the address ends in `:0`. */
export function bind(server: Server, address: string, tls: TlsOptions | undefined): Promise<number> {
  if (tls && !(tls.cert && tls.key)) {
    throw new ToolyardError("invalid_request", "To serve TLS, set TOOLYARD_TLS_CERT_FILE and TOOLYARD_TLS_KEY_FILE.");
  }
  const pair = { cert_chain: Buffer.from(tls?.cert ?? ""), private_key: Buffer.from(tls?.key ?? "") };
  const credentials = tls ? ServerCredentials.createSsl(null, [pair]) : ServerCredentials.createInsecure();
  return promisify(server.bindAsync.bind(server))(address, credentials);
}

const STOP_DEADLINE_MS = 15_000;
const digestOf = (authorization: string): Buffer => hash("sha256", authorization, "buffer");

/** Serves internal calls, each only to the services that need it. */
export class RpcServer implements AsyncDisposable {
  readonly #server = new Server(channelOptions);
  readonly #peers: { digest: Buffer; calls: RegExp }[];
  readonly #log: Logger;

  constructor(peers: Peer[], log: Logger) {
    this.#peers = peers.map(({ token, calls }) => ({ digest: digestOf(`Bearer ${token}`), calls }));
    this.#log = log;
  }

  add<Definition>(fullName: string, handlers: HandlersOf<Definition>): void {
    const calls = Object.entries(handlers as Record<string, (request: unknown) => Promise<unknown>>);
    const guarded = calls.map(([name, handler]) => [
      name,
      this.#guarded(`${fullName.split(".").at(-1)}/${name}`, handler),
    ]);
    this.#server.addService(loadService(fullName), Object.fromEntries(guarded));
  }

  listen(address: string, tls: TlsOptions | undefined): Promise<number> {
    return bind(this.#server, address, tls);
  }

  #guarded(name: string, handler: (request: unknown) => Promise<unknown>): handleUnaryCall<unknown, unknown> {
    return async (call, respond) => {
      try {
        this.#checkToken(call.metadata, name);
        const isTraced = tracing && call.metadata.get("traceparent").length > 0;
        respond(null, await (isTraced ? traceAnswer(call, () => handler(call.request)) : handler(call.request)));
      } catch (thrown) {
        const error = ToolyardError.from(thrown);
        if (error.cause) this.#log.error({ err: error.cause, call: name }, "a call failed");
        respond(toStatus(error));
      }
    };
  }

  #checkToken(metadata: Metadata, call: string): void {
    const given = digestOf(String(metadata.get("authorization")[0]));
    if (this.#peers.some(({ digest, calls }) => timingSafeEqual(given, digest) && calls.test(call))) return;
    throw new ToolyardError(
      "unavailable",
      `The service token (TOOLYARD_<SERVICE>_TOKEN) is wrong, or may not call ${call}.`,
    );
  }

  async [Symbol.asyncDispose](): Promise<void> {
    using _deadline = setTimeout(() => this.#server.forceShutdown(), STOP_DEADLINE_MS);
    await promisify(this.#server.tryShutdown.bind(this.#server))();
  }
}
