import { globSync } from "node:fs";
import { join } from "node:path";
import type { ServiceDefinition } from "@grpc/grpc-js";
import { loadSync, type MethodDefinition, type PackageDefinition } from "@grpc/proto-loader";
import { MiB } from "@toolyard/settings";

/** A generated definition's own methods, without the index signature that it inherits. */
type Methods<Definition> = { [Name in keyof Definition as string extends Name ? never : Name]: Definition[Name] };

/** A service's calls, as its callers see them. */
export type ClientOf<Definition> = {
  [Name in keyof Methods<Definition>]: Methods<Definition>[Name] extends MethodDefinition<
    infer Request,
    infer _Response,
    infer _ParsedRequest,
    infer ParsedResponse
  >
    ? (request: Request, options?: { deadlineMs: number }) => Promise<ParsedResponse>
    : never;
};

/** A service's calls, as it implements them. A thrown ToolyardError reaches the caller as it is. */
export type HandlersOf<Definition> = {
  [Name in keyof Methods<Definition>]: Methods<Definition>[Name] extends MethodDefinition<
    infer _Request,
    infer Response,
    infer ParsedRequest,
    infer _ParsedResponse
  >
    ? (request: ParsedRequest) => Promise<Response>
    : never;
};

const PROTOS = join(import.meta.dirname, "../../../protos");

/** gRPC's default of 4 MiB is less than a request or a job's output may be. */
export const channelOptions = {
  "grpc.max_receive_message_length": 64 * MiB,
  "grpc.max_send_message_length": 64 * MiB,
  "grpc.enable_channelz": 0,
};

let loaded: PackageDefinition | undefined;

function load(pattern: string, otherFiles: string[] = []): PackageDefinition {
  // These must match the generator's options in scripts/generate-protos.ts.
  const options = { keepCase: true, longs: Number, enums: String, defaults: true };
  return loadSync([...globSync(pattern, { cwd: PROTOS }), ...otherFiles], { includeDirs: [PROTOS], ...options });
}

export function loadService(fullName: string): ServiceDefinition {
  loaded ??= load("toolyard/{registry,agent}/**/*.proto");
  return loaded[fullName] as ServiceDefinition;
}

export function loadPublicProtos(...otherFiles: string[]): PackageDefinition {
  return load("toolyard/jobs/**/*.proto", otherFiles);
}
