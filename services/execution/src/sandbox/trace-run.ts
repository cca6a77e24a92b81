import type { Tracing } from "@toolyard/telemetry";
import type { Ending } from "./sandbox.ts";

/** A span for a command that has just been sent. Code that fails is a result, so it does not mark the span as an error. */
export function traceRun(tracing: Tracing, program: string, running: Promise<Ending>): Promise<Ending> {
  return tracing.span("run in sandbox", { attributes: { "toolyard.program": program } }, async (span) => {
    const ending = await running;
    if (ending.kind !== "ended") return ending;
    span.setAttributes({
      "process.exit.code": ending.status,
      "toolyard.cpu_ms": ending.cpuMs,
      "toolyard.peak_memory_bytes": ending.peakMemoryBytes,
      "toolyard.limit_hit": ending.limit ?? undefined,
    });
    return ending;
  });
}
