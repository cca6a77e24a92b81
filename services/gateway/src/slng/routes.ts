import { agentRoutes } from "../agents/agent-routes.ts";
import { conversationRoutes } from "../agents/conversation-routes.ts";
import type { Gateway } from "../gateway.ts";
import type { App } from "../http/app.ts";
import { useErrorDialect } from "../http/errors.ts";
import { buildRoute } from "../tools/build-route.ts";
import { callRoutes } from "../tools/call-routes.ts";
import { draftRoutes } from "../tools/draft-routes.ts";
import { generalRoutes } from "../tools/general-routes.ts";
import { versionRoutes } from "../tools/version-routes.ts";
import { vaultRoutes } from "../vault/routes.ts";
import { slngErrors } from "./errors.ts";

const routes = [
  draftRoutes,
  buildRoute,
  versionRoutes,
  callRoutes,
  generalRoutes,
  vaultRoutes,
  agentRoutes,
  conversationRoutes,
];

/** The routes under /v1/agents, which follow SLNG's API for tools, secrets and agents. */
export async function slngRoutes(app: App, gateway: Gateway): Promise<void> {
  await app.register(async (scope: App) => {
    useErrorDialect(scope, slngErrors);
    for (const addRoutes of routes) addRoutes(scope, gateway);
  });
}
