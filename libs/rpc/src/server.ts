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
import { channelOptions, type HandlersOf, loadService } from "./definitions.ts";
import { toStatus } from "./wire-errors.ts";

// The library would write its own lines among the JSON logs, about errors that it also reports.
if (!process.env.GRPC_VERBOSITY) setLogVerbosity(logVerbosity.NONE);

/** Serves internal calls to callers that hold the service token. */
export class RpcServer implements AsyncDisposable {
  readonly #server = new Server(channelOptions);
  readonly #expectedDigest: Buffer;
  readonly #log: Logger;

  constructor(token: string, log: Logger) {
    this.#expectedDigest = hash("sha256", `Bearer ${token}`, "buffer");
    this.#log = log;
  }

  add<Definition>(fullName: string, handlers: HandlersOf<Definition>): void {
    const calls = Object.entries(handlers as Record<string, (request: unknown) => Promise<unknown>>);
    const guarded = calls.map(([name, handler]) => [name, this.#guarded(name, handler)]);
    this.#server.addService(loadService(fullName), Object.fromEntries(guarded));
  }

  /** Returns the port, which is a free one if the address ends in `:0`. */
  listen(address: string): Promise<number> {
    return promisify(this.#server.bindAsync.bind(this.#server))(address, ServerCredentials.createInsecure());
  }

  #guarded(name: string, handler: (request: unknown) => Promise<unknown>): handleUnaryCall<unknown, unknown> {
    return async ({ metadata, request }, respond) => {
      try {
        this.#checkToken(metadata);
        respond(null, await handler(request));
      } catch (thrown) {
        const error = ToolyardError.from(thrown);
        if (error.cause) this.#log.error({ err: error.cause, call: name }, "a call failed");
        respond(toStatus(error));
      }
    };
  }

  #checkToken(metadata: Metadata): void {
    const given = hash("sha256", String(metadata.get("authorization")[0]), "buffer");
    if (timingSafeEqual(given, this.#expectedDigest)) return;
    throw new ToolyardError("unavailable", "An internal call had the wrong service token (TOOLYARD_SERVICE_TOKEN).");
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await promisify(this.#server.tryShutdown.bind(this.#server))();
  }
}
