import type { JetStreamPublishOptions } from "@nats-io/jetstream";
import { headers, type MsgHdrs } from "@nats-io/transport-node";
import { tracing } from "@toolyard/telemetry";

const IGNORING_CASE = "insensitive";

/** Adds the current trace, if there is one, to the options of a publication. */
export function withTrace(options?: Partial<JetStreamPublishOptions>): Partial<JetStreamPublishOptions> | undefined {
  if (!tracing?.current) return options;
  const all = options?.headers ?? headers();
  for (const [name, value] of Object.entries(tracing.headers())) all.set(name, value);
  return { ...options, headers: all };
}

/** Publishers spell these as their language does: Go's propagators write `Traceparent`. */
export function traceOf(given: MsgHdrs | undefined): Record<string, string | undefined> {
  return { traceparent: given?.get("traceparent", IGNORING_CASE), tracestate: given?.get("tracestate", IGNORING_CASE) };
}
