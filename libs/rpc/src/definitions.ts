import { globSync } from "node:fs";
import { join } from "node:path";
import type { MethodDefinition, ServiceDefinition } from "@grpc/grpc-js";
import { loadSync, type PackageDefinition } from "@grpc/proto-loader";
import { MiB } from "@toolyard/settings";
import { type Contract, wireTypesOf } from "./contract.ts";

export const PROTOS = join(import.meta.dirname, "../../../protos");
export const INTERNAL_PROTOS = "toolyard/{registry,agent}/**/*.proto";

/** gRPC's default of 4 MiB is less than a request or a job's output may be. */
export const channelOptions = {
  "grpc.max_receive_message_length": 64 * MiB,
  "grpc.max_send_message_length": 64 * MiB,
  "grpc.enable_channelz": 0,
};

export function loadInternalProtos(folder: string): PackageDefinition {
  const options = { includeDirs: [folder], keepCase: true, longs: Number, enums: String };
  return loadSync(globSync(INTERNAL_PROTOS, { cwd: folder }), options);
}

let ownProtos: PackageDefinition | undefined;

function loadOwnProtos(): PackageDefinition {
  ownProtos ??= loadInternalProtos(PROTOS);
  return ownProtos;
}

/** The service as its .proto file defines it, with methods that take and give the values of its contract's schemas. */
export function loadContract({ name, methods }: Contract, protos = loadOwnProtos()): ServiceDefinition {
  const service = protos[name] as ServiceDefinition;
  const definitions = Object.entries(methods).map(([methodName, method]) => {
    const { request, response } = wireTypesOf(methodName, method);
    const proto = service[methodName] as MethodDefinition<unknown, unknown>;
    const definition: MethodDefinition<unknown, unknown> = {
      ...proto,
      requestSerialize: (value) => proto.requestSerialize(request.encode(value)),
      requestDeserialize: (bytes) => request.decode(proto.requestDeserialize(bytes)),
      responseSerialize: (value) => proto.responseSerialize(response.encode(value)),
      responseDeserialize: (bytes) => response.decode(proto.responseDeserialize(bytes)),
    };
    return [methodName, definition];
  });
  return Object.fromEntries(definitions);
}

export function loadPublicProtos(...otherFiles: string[]): PackageDefinition {
  // These must match the generator's options in scripts/generate-protos.ts.
  const options = { includeDirs: [PROTOS], keepCase: true, longs: Number, enums: String, defaults: true };
  return loadSync([...globSync("toolyard/jobs/**/*.proto", { cwd: PROTOS }), ...otherFiles], options);
}

/**
 * The metadata that carries a service's token. Release 0.1.0 numbers its messages' fields otherwise, and uses
 * `authorization`. It and a later release therefore refuse each other's requests, which they would misread.
 */
export const TOKEN_KEY = "toolyard-token";
