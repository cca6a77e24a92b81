import { createLogger } from "@toolyard/logging";
import { type Environment, parseSettings } from "@toolyard/settings";
import { stopInTime } from "./lifecycle.ts";
import { type Service, type ServiceName, services } from "./services.ts";
import { logSettings } from "./settings.ts";
import { openTelemetry } from "./telemetry.ts";

/** `toolyard serve <service>` */
export async function serve(
  name: ServiceName,
  environment: Environment,
  resources: AsyncDisposableStack,
): Promise<void> {
  const log = createLogger(parseSettings(logSettings, environment).TOOLYARD_LOG_LEVEL).child({ service: name });
  resources.use(await openTelemetry(`toolyard-${name}`, environment, log));
  const service: Service = await services[name]();
  const settings = parseSettings(service.settings, environment);
  resources.adopt(await service.start(settings, log), (running) => stopInTime(running, settings, log));
  console.log(`Toolyard's ${name} service is ready.`);
}
