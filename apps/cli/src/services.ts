import type { Logger } from "@toolyard/logging";
import type { SettingsOf } from "@toolyard/settings";
import type { ZodRawShape } from "zod";

export interface Service<Shape extends ZodRawShape = ZodRawShape, Running extends AsyncDisposable = AsyncDisposable> {
  settings: Shape;
  /** Resolves once the service is ready. Disposing of the result stops it gracefully. */
  start(settings: SettingsOf<Shape>, log: Logger): Promise<Running>;
}

/** Each entry loads one service's code. */
export const services = {
  registry: () =>
    import("@toolyard/registry").then((it) => ({ settings: it.registrySettings, start: it.startRegistry })),
  execution: () =>
    import("@toolyard/execution").then((it) => ({ settings: it.executionSettings, start: it.startExecution })),
  gateway: () => import("@toolyard/gateway").then((it) => ({ settings: it.gatewaySettings, start: it.startGateway })),
} satisfies Record<string, () => Promise<Service>>;

export type ServiceName = keyof typeof services;
