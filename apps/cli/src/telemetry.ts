import type { Logger } from "@toolyard/logging";
import type { Environment } from "@toolyard/settings";
import { startTelemetry } from "@toolyard/telemetry";
import { isReady } from "./lifecycle.ts";

/** Starts before the services and stops after them, so that probes are answered all through a start and a drain. */
export async function openTelemetry(name: string, environment: Environment, log: Logger): Promise<AsyncDisposable> {
  const telemetry = await startTelemetry({ name, environment, isReady, log });
  if (telemetry.statusUrl) console.log(`Metrics and probes: ${telemetry.statusUrl}`);
  return telemetry;
}
