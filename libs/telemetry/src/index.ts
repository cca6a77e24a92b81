import type { Logger } from "@toolyard/logging";
import { type Environment, parseSettings } from "@toolyard/settings";
import type { Metrics } from "./metrics.ts";
import { statusSettings, tracingSettings, tracingSwitches } from "./settings.ts";
import type { Tracing } from "./tracing.ts";

export type { Span } from "@opentelemetry/api";
export type { QueueState } from "./metrics.ts";
export { hostSettings, statusSettings, tracingSettings, tracingSwitches } from "./settings.ts";
export type { Tracing };

// Both are undefined when off. `metrics?.record(…)` then costs one check: its arguments are not even evaluated.
export let metrics: Metrics | undefined;
export let tracing: Tracing | undefined;
export let statusPort: number | undefined;

export interface TelemetryOptions {
  /** The `service.name` of spans, unless OTEL_SERVICE_NAME is set. */
  name: string;
  environment: Environment;
  isReady: () => boolean;
  log: Logger;
}

export interface RunningTelemetry extends AsyncDisposable {
  statusUrl: string | undefined;
}

/** Once in a process, before its services start. Code for what is off is never loaded. */
export async function startTelemetry({ name, environment, isReady, log }: TelemetryOptions): Promise<RunningTelemetry> {
  const settings = parseSettings({ ...statusSettings, ...tracingSwitches }, environment);
  await using resources = new AsyncDisposableStack();

  const hasCollector = settings.OTEL_EXPORTER_OTLP_ENDPOINT || settings.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT;
  if (hasCollector && !settings.OTEL_SDK_DISABLED) {
    const { Tracing } = await import("./tracing.ts");
    tracing = resources.use(new Tracing(name, parseSettings(tracingSettings, environment), log));
  }

  let statusUrl: string | undefined;
  if (settings.TOOLYARD_STATUS_PORT !== "off") {
    const [{ Metrics }, { serveStatus }] = await Promise.all([import("./metrics.ts"), import("./status-server.ts")]);
    metrics = new Metrics(log);
    const address = { host: settings.TOOLYARD_HOST, port: settings.TOOLYARD_STATUS_PORT };
    statusUrl = resources.use(await serveStatus(address, metrics, isReady)).url;
    statusPort = Number(new URL(statusUrl).port);
  }

  const running = resources.move();
  return { statusUrl, [Symbol.asyncDispose]: () => running.disposeAsync() };
}
