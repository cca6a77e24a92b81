import type { Ending } from "@toolyard/sandbox";
import { tracing } from "@toolyard/telemetry";

/** A span for a command that has just been sent. Code that fails is a result, so it does not mark the span as an error. */
export function traceRun(program: string, running: Promise<Ending>): Promise<Ending> {
  if (!tracing?.current) return running;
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
