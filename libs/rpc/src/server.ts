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
import { channelOptions, loadContract } from "./definitions.ts";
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

export type StreamHandler<Request, Answer> = (
  request: Request,
  send: (answer: Answer) => void,
  signal: AbortSignal,
) => Promise<void>;

export function untilCancelled(call: {
  cancelled: boolean;
  once(event: "cancelled", listener: () => void): unknown;
}): AbortSignal {
  const controller = new AbortController();
  const abort = (): void => controller.abort(new ToolyardError("conflict", "The client has left."));
  if (call.cancelled) abort();
  else call.once("cancelled", abort);
  return controller.signal;
}

export function listenSetting(fallback: string, service: string): z.ZodDefault<z.ZodString> {
  return z
    .string()
    .regex(/^.+:\d{1,5}$/, "must be host:port")
    .default(fallback)
    .describe(`Where ${service} serves gRPC, as host:port; port 0 takes a free one`);
}

const digestOf = (authorization: string): Buffer => hash("sha256", authorization, "buffer");

/** Serves internal calls, each only to the services that need it. */
export class RpcServer implements AsyncDisposable {
  readonly #server = new Server(channelOptions);
  readonly #peers: { digest: Buffer; calls: RegExp }[];
  readonly #log: Logger;
  readonly #drainMs: number;

  constructor(peers: Peer[], log: Logger, drainSeconds = 15) {
    this.#drainMs = drainSeconds * 1000;
    this.#peers = peers.map(({ token, calls }) => ({ digest: digestOf(`Bearer ${token}`), calls }));
    this.#log = log;
  }

  add<Service extends Contract>(contract: Service, handlers: HandlersOf<Service>): void {
    const calls = Object.entries(handlers as Record<string, (request: unknown) => Promise<unknown>>);
    const guarded = calls.map(([name, handler]) => [
      name,
      this.#guarded(`${contract.name.split(".").at(-1)}/${name}`, handler),
    ]);
    this.#server.addService(loadContract(contract), Object.fromEntries(guarded));
  }

  /** For a service whose one call has many answers. */
  addStream<Request, Answer>(contract: Contract, name: string, handler: StreamHandler<Request, Answer>): void {
    const answer = async (call: ServerWritableStream<Request, Answer>): Promise<void> => {
      try {
        this.#checkToken(call.metadata, name);
        await traceAnswer(call, () => handler(call.request, (it) => void call.write(it), untilCancelled(call)));
        call.end();
      } catch (thrown) {
        call.emit("error", this.#explain(thrown, name));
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
    return async (call, respond) => {
      try {
        this.#checkToken(call.metadata, name);
        const isTraced = tracing && call.metadata.get("traceparent").length > 0;
        respond(null, await (isTraced ? traceAnswer(call, () => handler(call.request)) : handler(call.request)));
      } catch (thrown) {
        respond(this.#explain(thrown, name));
      }
    };
  }

  #explain(thrown: unknown, call: string): StatusObject {
    const error = ToolyardError.from(thrown);
    if (error.cause) this.#log.error({ err: error.cause, call }, "a call failed");
    return toStatus(error);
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
    using _deadline = setTimeout(() => this.#server.forceShutdown(), this.#drainMs);
    await promisify(this.#server.tryShutdown.bind(this.#server))();
  }
}
