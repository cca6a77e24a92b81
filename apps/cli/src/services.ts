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
  async registry() {
    const { registrySettings, startRegistry } = await import("@toolyard/registry");
    return { settings: registrySettings, start: startRegistry };
  },
  async execution() {
    const { executionSettings, startExecution } = await import("@toolyard/execution");
    return { settings: executionSettings, start: startExecution };
  },
  async "prompt-generation"() {
    const { promptGenerationSettings, startPromptGeneration } = await import("@toolyard/prompt-generation");
    return { settings: promptGenerationSettings, start: startPromptGeneration };
  },
  async agent() {
    const { agentSettings, startAgent } = await import("@toolyard/agent");
    return { settings: agentSettings, start: startAgent };
  },
  async gateway() {
    const { gatewaySettings, startGateway } = await import("@toolyard/gateway");
    return { settings: gatewaySettings, start: startGateway };
  },
} satisfies Record<string, () => Promise<Service>>;

export type ServiceName = keyof typeof services;
