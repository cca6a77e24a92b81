import type { Metadata, ServerUnaryCall } from "@grpc/grpc-js";
import { type Tracing, tracing } from "@toolyard/telemetry";

type Call<Arguments extends unknown[]> = (...given: Arguments) => Promise<unknown>;

const attributes = { "rpc.system": "grpc" };

/** Gives a client's method a span when it is called within a trace. Health checks and other chores have none. */
export function tracedCall<Arguments extends unknown[]>(path: string, call: Call<Arguments>): Call<Arguments> {
  if (!tracing) return call;
  return (...given) =>
    tracing?.current
      ? tracing.span(path.slice(1), { kind: "CLIENT", attributes }, () => call(...given))
      : call(...given);
}

export function addTrace(tracing: Tracing, metadata: Metadata): void {
  for (const [name, value] of Object.entries(tracing.headers())) metadata.set(name, value);
}

/** Answers a call, with a span if the caller is in a trace. */
export function traceAnswer(
  tracing: Tracing,
  call: ServerUnaryCall<unknown, unknown>,
  handler: (request: unknown) => Promise<unknown>,
): Promise<unknown> {
  const headers = call.metadata.getMap();
  if (!headers.traceparent) return handler(call.request);
  return tracing.span(call.getPath().slice(1), { kind: "SERVER", headers, attributes }, () => handler(call.request));
}
