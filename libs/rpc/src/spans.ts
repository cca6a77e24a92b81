import type { Metadata, ServerUnaryCall } from "@grpc/grpc-js";
import { type Tracing, tracing } from "@toolyard/telemetry";

type Rpc<Arguments extends unknown[]> = (...given: Arguments) => Promise<unknown>;

const attributes = { "rpc.system": "grpc" };

/** Gives a client's method a span when it is called within a trace. Health checks and other chores have none. */
export function tracedRpc<Arguments extends unknown[]>(path: string, rpc: Rpc<Arguments>): Rpc<Arguments> {
  if (!tracing) return rpc;
  return (...given) =>
    tracing?.current ? tracing.span(path.slice(1), { kind: "CLIENT", attributes }, () => rpc(...given)) : rpc(...given);
}

export function addTrace(tracing: Tracing, metadata: Metadata): void {
  for (const [name, value] of Object.entries(tracing.headers())) metadata.set(name, value);
}

/** Answers an RPC within a span, in the caller's trace if it has one. */
export function traceAnswer<T>(
  rpc: Pick<ServerUnaryCall<unknown, unknown>, "metadata" | "getPath">,
  answer: () => Promise<T>,
): Promise<T> {
  if (!tracing) return answer();
  return tracing.span(rpc.getPath().slice(1), { kind: "SERVER", headers: rpc.metadata.getMap(), attributes }, answer);
}
