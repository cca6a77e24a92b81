import { ToolyardError } from "@toolyard/errors";
import { type KeyRecord, requireScope, type Scope } from "@toolyard/rpc";
import type { FastifyRequest, RouteOptions } from "fastify";
import { keyInCookie, requireShownKey } from "../access/cookie.ts";
import type { KeyCache } from "../access/key-cache.ts";

/** Who may call a route: anyone, or a key with at least one of these scopes. */
export type Access = "public" | readonly Scope[];

declare module "fastify" {
  interface FastifyContextConfig {
    access: Access;
  }
  interface FastifyRequest {
    /** Unset on public routes. */
    caller: KeyRecord;
  }
}

/** Keeps a server from starting with a route that does not say who may call it. */
export function requireDeclaredAccess({ method, url, config }: RouteOptions): void {
  if (!config?.access) throw new Error(`${method} ${url} must declare config.access`);
}

export async function checkAccess(request: FastifyRequest, keys: KeyCache): Promise<void> {
  const { access } = request.routeOptions.config;
  if (access === "public") return;
  const secret =
    /^Bearer +(.+)$/i.exec(request.headers.authorization ?? "")?.[1] ??
    request.headers["x-slng-api-key"] ??
    keyInCookie(request);
  if (typeof secret !== "string")
    throw new ToolyardError("invalid_api_key", 'No API key was given. Send "Authorization: Bearer <key>".');
  request.caller = await keys.authenticate(secret);
  requireShownKey(request);
  requireScope(request.caller, access);
}
