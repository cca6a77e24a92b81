/** The console's sign-in. The cookie holds the key itself, so revoking the key ends the session on every gateway. */
import { ToolyardError } from "@toolyard/errors";
import { type KeyRecord, SCOPES } from "@toolyard/rpc";
import { parseCookie, stringifySetCookie } from "cookie";
import type { FastifyRequest } from "fastify";
import { z } from "zod";
import type { Gateway } from "../gateway.ts";
import type { App } from "../http/app.ts";

const COOKIE = "toolyard_key";
const SESSION = "/v1/session";
const LIFETIME_SECONDS = 12 * 3600;

const sessionSchema = z.object({
  key_id: z.string(),
  name: z.string(),
  workspace: z.string(),
  owner: z.string(),
  scopes: z.array(z.string()),
});

/** Another port of the same host counts as the same site, so SameSite alone would not do. */
function requireOwnPage({ method, headers }: FastifyRequest): void {
  const isFromElsewhere = ["cross-site", "same-site"].includes(String(headers["sec-fetch-site"]));
  // Browsers send a header like this to another origin only with its consent, which is never given.
  if (!isFromElsewhere && (method === "GET" || headers["x-toolyard-console"])) return;
  throw new ToolyardError("forbidden", "The console's cookie works only from the console's own pages.");
}

export function keyInCookie(request: FastifyRequest): string | undefined {
  const key = parseCookie(request.headers.cookie ?? "")[COOKIE];
  if (key) requireOwnPage(request);
  return key;
}

/** A browser's tabs share the cookie, so each names the key that it shows: in a header or, for a link, in the query. */
export function requireShownKey({ headers, query, caller }: FastifyRequest): void {
  const shown = headers["x-toolyard-console-key-id"] ?? (query as Record<string, unknown>).console_key_id;
  if (shown === undefined || shown === caller.id) return;
  throw new ToolyardError("invalid_api_key", "Another tab has signed in with another key. Sign in again in this one.");
}

function cookieFor(request: FastifyRequest, value: string, maxAge: number): string {
  requireOwnPage(request);
  const secure = request.headers.origin?.startsWith("https:");
  return stringifySetCookie({ name: COOKIE, value, maxAge, secure, httpOnly: true, sameSite: "strict", path: "/v1" });
}

const describe = ({ id, name, workspace, owner, scopes }: KeyRecord): z.output<typeof sessionSchema> => ({
  key_id: id,
  name,
  workspace,
  owner,
  scopes,
});

export function sessionRoutes(app: App, { keys }: Gateway): void {
  const response = { 200: sessionSchema };

  app.get(
    SESSION,
    {
      config: { access: SCOPES },
      schema: { operationId: "getSession", summary: "Describe the key that asks", response },
    },
    ({ caller }) => describe(caller),
  );

  const body = z.object({ key: z.string().trim().min(1).max(1000) });
  app.post(
    SESSION,
    {
      config: { access: "public" },
      schema: { operationId: "signIn", summary: "For the console: keep a key in a cookie", body, response },
    },
    async (request, reply) => {
      const cookie = cookieFor(request, request.body.key, LIFETIME_SECONDS);
      const caller = await keys.authenticate(request.body.key);
      reply.header("set-cookie", cookie);
      return describe(caller);
    },
  );

  app.delete(
    SESSION,
    {
      config: { access: "public" },
      schema: { operationId: "signOut", summary: "For the console: drop the cookie", response: { 204: z.null() } },
    },
    async (request, reply) =>
      reply
        .header("set-cookie", cookieFor(request, "", 0))
        .code(204)
        .send(null),
  );
}
