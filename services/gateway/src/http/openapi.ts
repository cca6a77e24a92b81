import swagger from "@fastify/swagger";
import { jsonSchemaTransform } from "fastify-type-provider-zod";
import type { App } from "./app.ts";
import { errorBodySchema } from "./errors.ts";

/** Serves /openapi.json, made from the routes that are added after this. `x-scopes` lists who may call each. */
export async function serveOpenApi(app: App): Promise<void> {
  await app.register(swagger, {
    openapi: {
      openapi: "3.1.0",
      info: { title: "Toolyard", version: "1" },
      components: { securitySchemes: { key: { type: "http", scheme: "bearer" } } },
    },
    transform(document) {
      const { access, documentedBody } = document.route.config ?? {};
      const schema = {
        ...document.schema,
        ...(documentedBody && { body: documentedBody }),
        ...(access === "public" ? { security: [] } : { security: [{ key: [] }], "x-scopes": access }),
        response: { ...(document.schema?.response as object), default: errorBodySchema },
      };
      return jsonSchemaTransform({ ...document, schema });
    },
  });
  app.get("/openapi.json", { config: { access: "public" }, schema: { hide: true } }, () => app.swagger());
}

declare module "fastify" {
  interface FastifyContextConfig {
    /** The zod schema of a body that the handler reads and checks itself, as a stream. */
    documentedBody?: object;
  }
}
