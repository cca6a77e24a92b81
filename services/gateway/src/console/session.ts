/** The console's sign-in. The cookie holds the key itself, so revoking the key ends the session on every gateway. */
import { type KeyRecord, SCOPES } from "@toolyard/rpc";
import { z } from "zod";
import { cookieFor } from "../access/cookie.ts";
import type { Gateway } from "../gateway.ts";
import type { App } from "../http/app.ts";

const SESSION = "/v1/session";
const LIFETIME_SECONDS = 12 * 3600;

const sessionSchema = z.object({
  key_id: z.string(),
  name: z.string(),
  workspace: z.string(),
  owner: z.string(),
  scopes: z.array(z.string()),
});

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
