import { auditRoutes } from "./audit/routes.ts";
import { chatRoutes } from "./chat/routes.ts";
import { stepsRoute } from "./chat/steps-route.ts";
import { consoleRoutes } from "./console/routes.ts";
import { sessionRoutes } from "./console/session.ts";
import { containerFileRoutes } from "./containers/file-routes.ts";
import { containerRoutes } from "./containers/routes.ts";
import { executionRoutes } from "./executions/routes.ts";
import { fileRoutes } from "./files/routes.ts";
import type { Gateway } from "./gateway.ts";
import { h2ogpteUnknownRoutes } from "./h2ogpte/errors.ts";
import { h2ogpteRoutes } from "./h2ogpte/routes.ts";
import { type App, createApp } from "./http/app.ts";
import { keyRoutes } from "./keys/routes.ts";
import { mcpRoutes } from "./mcp/routes.ts";
import { poolRoutes } from "./pools/routes.ts";
import type { Port } from "./ports.ts";
import { slngRoutes } from "./slng/routes.ts";
import { healthRoutes } from "./status/health.ts";
import { modelRoutes } from "./status/models.ts";
import { promptRoutes } from "./tools/prompt-routes.ts";

const managementRoutes = [
  sessionRoutes,
  consoleRoutes,
  keyRoutes,
  slngRoutes,
  promptRoutes,
  stepsRoute,
  mcpRoutes,
  auditRoutes,
  executionRoutes,
  poolRoutes,
  h2ogpteRoutes,
];

export async function addRoutes(app: App, gateway: Gateway, port: Port): Promise<void> {
  healthRoutes(app, gateway);
  modelRoutes(app);
  chatRoutes(app, gateway, port);
  fileRoutes(app, gateway);
  containerRoutes(app, gateway);
  containerFileRoutes(app, gateway);
  h2ogpteUnknownRoutes(app);
  if (port.name === "agent") for (const addManagement of managementRoutes) await addManagement(app, gateway);
  await app.ready();
}

/** The management port's /openapi.json, without starting anything: routes use their services only when they are called. */
export async function describeApi(): Promise<object> {
  const gateway = { settings: { TOOLYARD_MCP_ORIGINS: [] as string[] }, registry: {} } as Gateway;
  const app = await createApp(gateway);
  await addRoutes(app, gateway, { name: "agent", setting: "TOOLYARD_AGENT_PORT", serves: "agent", oneAtATime: false });
  return app.swagger();
}
