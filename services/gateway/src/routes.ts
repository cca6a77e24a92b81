import { agentRoutes } from "./agents/agent-routes.ts";
import { conversationRoutes } from "./agents/conversation-routes.ts";
import { auditRoutes } from "./audit/routes.ts";
import { chatRoutes } from "./chat/routes.ts";
import { consoleRoutes } from "./console/routes.ts";
import { sessionRoutes } from "./console/session.ts";
import { containerFileRoutes } from "./containers/file-routes.ts";
import { containerRoutes } from "./containers/routes.ts";
import { executionRoutes } from "./executions/routes.ts";
import { fileRoutes } from "./files/routes.ts";
import type { Gateway } from "./gateway.ts";
import { h2ogpteRoutes } from "./h2ogpte/routes.ts";
import { type App, createApp } from "./http/app.ts";
import { keyRoutes } from "./keys/routes.ts";
import { mcpRoutes } from "./mcp/routes.ts";
import { poolRoutes } from "./pools/routes.ts";
import type { Port } from "./ports.ts";
import { healthRoutes } from "./status/health.ts";
import { modelRoutes } from "./status/models.ts";
import { buildRoute } from "./tools/build-route.ts";
import { callRoutes } from "./tools/call-routes.ts";
import { draftRoutes } from "./tools/draft-routes.ts";
import { generalRoutes } from "./tools/general-routes.ts";
import { versionRoutes } from "./tools/version-routes.ts";
import { vaultRoutes } from "./vault/routes.ts";

const managementRoutes = [
  sessionRoutes,
  consoleRoutes,
  keyRoutes,
  draftRoutes,
  buildRoute,
  versionRoutes,
  callRoutes,
  generalRoutes,
  vaultRoutes,
  agentRoutes,
  conversationRoutes,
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
  if (port.name === "agent") for (const addManagement of managementRoutes) addManagement(app, gateway);
  await app.ready();
}

/** The management port's /openapi.json, without starting anything: routes use their services only when they are called. */
export async function describeApi(): Promise<object> {
  const gateway = { settings: { TOOLYARD_MCP_ORIGINS: [] as string[] }, registry: {} } as Gateway;
  const app = await createApp(gateway);
  await addRoutes(app, gateway, { name: "agent", setting: "TOOLYARD_AGENT_PORT", serves: "agent", oneAtATime: false });
  return app.swagger();
}
