import type { Gateway } from "../gateway.ts";
import type { App } from "../http/app.ts";
import { useErrorDialect } from "../http/errors.ts";
import { associationRoutes } from "./association-routes.ts";
import { h2ogpteErrors } from "./errors.ts";
import { agentKeyRoutes } from "./key-routes.ts";
import { metaRoute } from "./meta-route.ts";
import { customToolRoutes } from "./tool-routes.ts";

/** The part of h2oGPTe's REST API that manages tools, translated onto the registry's calls. */
export function h2ogpteRoutes(app: App, gateway: Gateway): void {
  app.register(async (scope: App) => {
    useErrorDialect(scope, h2ogpteErrors);
    metaRoute(scope);
    customToolRoutes(scope, gateway);
    agentKeyRoutes(scope, gateway);
    associationRoutes(scope, gateway);
  });
}
