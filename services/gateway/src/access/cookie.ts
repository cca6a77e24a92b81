/** The console's pages send their key in a cookie, which no other page may use. */
import { ToolyardError } from "@toolyard/errors";
import { parseCookie, stringifySetCookie } from "cookie";
import type { FastifyRequest } from "fastify";

const COOKIE = "toolyard_key";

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

export function cookieFor(request: FastifyRequest, value: string, maxAge: number): string {
  requireOwnPage(request);
  const secure = request.headers.origin?.startsWith("https:");
  return stringifySetCookie({ name: COOKIE, value, maxAge, secure, httpOnly: true, sameSite: "strict", path: "/v1" });
}
