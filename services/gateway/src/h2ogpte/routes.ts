import type { Gateway } from "../gateway.ts";
import type { App } from "../http/app.ts";
import { associationRoutes } from "./association-routes.ts";
import { agentKeyRoutes } from "./key-routes.ts";
import { metaRoute } from "./meta-route.ts";
import { customToolRoutes } from "./tool-routes.ts";

/** The part of h2oGPTe's REST API that manages tools, translated onto the registry's calls. */
export function h2ogpteRoutes(app: App, gateway: Gateway): void {
  metaRoute(app);
  customToolRoutes(app, gateway);
  agentKeyRoutes(app, gateway);
  associationRoutes(app, gateway);
}
