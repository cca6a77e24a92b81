import { hash, timingSafeEqual } from "node:crypto";
import { promisify } from "node:util";
import {
  type handleUnaryCall,
  logVerbosity,
  type Metadata,
  Server,
  ServerCredentials,
  type ServerWritableStream,
  type StatusObject,
  setLogVerbosity,
} from "@grpc/grpc-js";
import { ToolyardError } from "@toolyard/errors";
import type { Logger } from "@toolyard/logging";
import type { TlsOptions } from "@toolyard/settings";
import { tracing } from "@toolyard/telemetry";
import { z } from "zod";
import type { Contract, HandlersOf } from "./contract.ts";
import { channelOptions, loadContract, TOKEN_KEY } from "./definitions.ts";
import { traceAnswer } from "./spans.ts";
import { toStatus } from "./wire-errors.ts";

// The library would write its own lines among the JSON logs, about errors that it also reports.
if (!process.env.GRPC_VERBOSITY) setLogVerbosity(logVerbosity.NONE);

/** A client service, and the methods that it may use: patterns of `Service/Method`. */
export interface Peer {
  token: string;
  methods: RegExp;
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

export type StreamHandler<Request, Answer> = (
  request: Request,
  send: (answer: Answer) => void,
  signal: AbortSignal,
) => Promise<void>;

export function untilCancelled(rpc: {
  cancelled: boolean;
  once(event: "cancelled", listener: () => void): unknown;
}): AbortSignal {
  const controller = new AbortController();
  const abort = (): void => controller.abort(new ToolyardError("conflict", "The client has left."));
  if (rpc.cancelled) abort();
  else rpc.once("cancelled", abort);
  return controller.signal;
}

export function listenSetting(fallback: string, service: string): z.ZodDefault<z.ZodString> {
  return z
    .string()
    .regex(/^.+:\d{1,5}$/, "must be host:port")
    .default(fallback)
    .describe(`Where ${service} serves gRPC, as host:port; port 0 takes a free one`);
}

const digestOf = (token: string): Buffer => hash("sha256", token, "buffer");

/** Serves internal RPCs, each only to the services that need it. */
export class RpcServer implements AsyncDisposable {
  readonly #server = new Server(channelOptions);
  readonly #peers: { digest: Buffer; methods: RegExp }[];
  readonly #log: Logger;
  readonly #drainMs: number;

  constructor(peers: Peer[], log: Logger, drainSeconds = 15) {
    this.#drainMs = drainSeconds * 1000;
    this.#peers = peers.map(({ token, methods }) => ({ digest: digestOf(token), methods }));
    this.#log = log;
  }

  add<Service extends Contract>(contract: Service, handlers: HandlersOf<Service>): void {
    const methods = Object.entries(handlers as Record<string, (request: unknown) => Promise<unknown>>);
    const guarded = methods.map(([name, handler]) => [
      name,
      this.#guarded(`${contract.name.split(".").at(-1)}/${name}`, handler),
    ]);
    this.#server.addService(loadContract(contract), Object.fromEntries(guarded));
  }

  /** For a service whose one method has many answers. */
  addStream<Request, Answer>(contract: Contract, name: string, handler: StreamHandler<Request, Answer>): void {
    const answer = async (rpc: ServerWritableStream<Request, Answer>): Promise<void> => {
      try {
        this.#checkToken(rpc.metadata, name);
        await traceAnswer(rpc, () => handler(rpc.request, (it) => void rpc.write(it), untilCancelled(rpc)));
        rpc.end();
      } catch (thrown) {
        rpc.emit("error", this.#explain(thrown, name));
      }
    };
    this.#server.addService(loadContract(contract), { [name]: answer });
  }

  listen(address: string, setting: string, tls: TlsOptions | undefined): Promise<number> {
    return bind(this.#server, address, tls).catch((cause: unknown) => {
      throw new ToolyardError("unavailable", `Cannot listen on ${address}. Set ${setting} to a free address.`, {
        cause,
      });
    });
  }

  #guarded(name: string, handler: (request: unknown) => Promise<unknown>): handleUnaryCall<unknown, unknown> {
    return async (rpc, respond) => {
      try {
        this.#checkToken(rpc.metadata, name);
        const isTraced = tracing && rpc.metadata.get("traceparent").length > 0;
        respond(null, await (isTraced ? traceAnswer(rpc, () => handler(rpc.request)) : handler(rpc.request)));
      } catch (thrown) {
        respond(this.#explain(thrown, name));
      }
    };
  }

  #explain(thrown: unknown, method: string): StatusObject {
    const error = ToolyardError.from(thrown);
    if (error.cause) this.#log.error({ err: error.cause, method }, "an RPC failed");
    return toStatus(error);
  }

  #checkToken(metadata: Metadata, method: string): void {
    const [token] = metadata.get(TOKEN_KEY);
    if (token === undefined) {
      throw new ToolyardError("unavailable", "The request has no service token. A service of 0.1.0 must be upgraded.");
    }
    const given = digestOf(String(token));
    if (this.#peers.some(({ digest, methods }) => timingSafeEqual(given, digest) && methods.test(method))) return;
    throw new ToolyardError(
      "unavailable",
      `The service token (TOOLYARD_<SERVICE>_TOKEN) is wrong, or may not call ${method}.`,
    );
  }

  async [Symbol.asyncDispose](): Promise<void> {
    using _deadline = setTimeout(() => this.#server.forceShutdown(), this.#drainMs);
    await promisify(this.#server.tryShutdown.bind(this.#server))();
  }
}
