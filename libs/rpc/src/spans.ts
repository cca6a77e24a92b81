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

/** Answers a call within a span, in the caller's trace if it has one. */
export function traceAnswer<T>(
  call: Pick<ServerUnaryCall<unknown, unknown>, "metadata" | "getPath">,
  answer: () => Promise<T>,
): Promise<T> {
  if (!tracing) return answer();
  return tracing.span(call.getPath().slice(1), { kind: "SERVER", headers: call.metadata.getMap(), attributes }, answer);
}
