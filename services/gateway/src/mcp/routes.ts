import { toNodeHandler } from "@modelcontextprotocol/node";
import {
  createMcpHandler,
  localhostAllowedOrigins,
  ProtocolError,
  ProtocolErrorCode,
  Server,
  validateOriginHeader,
} from "@modelcontextprotocol/server";
import { httpStatusByCode, ToolyardError } from "@toolyard/errors";
import { mayBeInexact, parseExact } from "@toolyard/exact-json";
import type { FastifyReply, FastifyRequest } from "fastify";
import manifest from "../../package.json" with { type: "json" };
import type { Gateway } from "../gateway.ts";
import type { App } from "../http/app.ts";
import { cutOffIfStalled } from "../memory/http-accounts.ts";
import { listFiles, readFile, TEMPLATE } from "./resources.ts";
import { callTool } from "./tool-calls.ts";
import { listTools } from "./tool-list.ts";

/** Stateless: each request gets a server of its own, for its key. */
export function mcpRoutes(app: App, gateway: Gateway): void {
  const origins = [...localhostAllowedOrigins(), ...gateway.settings.TOOLYARD_MCP_ORIGINS];
  const handle = toNodeHandler(
    createMcpHandler(({ authInfo }) => serverFor(gateway, authInfo?.extra?.request as FastifyRequest)),
  );

  function admitOrigin({ headers }: FastifyRequest, { raw }: FastifyReply): void {
    if (!validateOriginHeader(headers.origin, origins).ok) {
      throw new ToolyardError("forbidden", "Pages of this origin may not call /mcp (TOOLYARD_MCP_ORIGINS).");
    }
    // Never with credentials: such a page brings a key of its own, and cannot use the console's cookie.
    if (headers.origin) raw.setHeader("access-control-allow-origin", headers.origin).setHeader("vary", "origin");
  }

  app.options("/mcp", { config: { access: "public" }, schema: { hide: true } }, (request, reply) => {
    admitOrigin(request, reply);
    return reply.header("access-control-allow-headers", "authorization, *").code(204).send();
  });

  app.route({
    method: ["POST", "GET", "DELETE"],
    url: "/mcp",
    config: { access: ["chat", "execute"], readJson: readMessage },
    schema: { hide: true },
    async handler(request, reply) {
      admitOrigin(request, reply);
      if (request.method === "POST" && request.body === undefined)
        throw new ToolyardError("invalid_request", "The body is empty.");
      const { id, scopes } = request.caller;
      const auth = { token: "", clientId: id, scopes, extra: { request } };
      cutOffIfStalled(reply);
      await handle(Object.assign(request.raw, { auth }), reply.hijack().raw, request.body);
    },
  });
}

function serverFor(gateway: Gateway, request: FastifyRequest): Server {
  const { caller } = request;
  const server = new Server(
    { name: "toolyard", version: manifest.version },
    { capabilities: { tools: {}, resources: {} } },
  );
  const explain = (thrown: unknown): never => {
    const error = ToolyardError.from(thrown);
    request.exchange.error = error;
    const isCallersFault = httpStatusByCode[error.code] < 500;
    throw new ProtocolError(
      isCallersFault ? ProtocolErrorCode.InvalidParams : ProtocolErrorCode.InternalError,
      error.message,
    );
  };
  server.setRequestHandler("tools/list", ({ params }) => listTools(gateway, caller, params?.cursor).catch(explain));
  server.setRequestHandler("tools/call", ({ params }) =>
    callTool(gateway, request, params.name, params.arguments ?? {}).catch(explain),
  );
  server.setRequestHandler("resources/list", ({ params }) => listFiles(gateway, caller, params?.cursor).catch(explain));
  server.setRequestHandler("resources/templates/list", () => ({ resourceTemplates: [TEMPLATE] }));
  server.setRequestHandler("resources/read", ({ params }) => readFile(gateway, request, params.uri).catch(explain));
  return server;
}

/** A tool's arguments must keep every digit; the protocol's own numbers are ordinary ones. */
function readMessage(text: string): unknown {
  const message = JSON.parse(text);
  if (message?.params?.arguments && mayBeInexact(text))
    message.params.arguments = (parseExact(text) as typeof message).params.arguments;
  return message;
}
