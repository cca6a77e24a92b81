import type { IncomingMessage } from "node:http";
import { ToolyardError } from "@toolyard/errors";
import { randomHex } from "@toolyard/jobs";
import { tracing } from "@toolyard/telemetry";
import Fastify, {
  type FastifyBaseLogger,
  type FastifyInstance,
  type RawReplyDefaultExpression,
  type RawServerDefault,
} from "fastify";
import type { ZodTypeProvider } from "fastify-type-provider-zod";
import { endWithKey } from "../access/end-with-key.ts";
import { namingFullDisk } from "../full-disk.ts";
import type { Gateway } from "../gateway.ts";
import { admitRequest, countAnswer } from "../memory/http-accounts.ts";
import { UNCOUNTED_BYTES } from "../memory/request-memory.ts";
import { checkAccess, requireDeclaredAccess } from "./access.ts";
import { explain, sendError } from "./errors.ts";
import { serveOpenApi } from "./openapi.ts";
import { traceRequests } from "./request-spans.ts";
import { readJsonBodies, validateWithZod } from "./validation.ts";

export type App = FastifyInstance<
  RawServerDefault,
  IncomingMessage,
  RawReplyDefaultExpression,
  FastifyBaseLogger,
  ZodTypeProvider
>;

/** For sending a request, not for answering it. Enough for the largest upload on a slow line. */
const RECEIVE_TIMEOUT_MS = 30 * 60_000;

/** A server with what every route has in common: request ids, keys, validation, errors and the log. */
export async function createApp(gateway: Gateway): Promise<App> {
  const { settings, traffic, keys, memory } = gateway;
  const app = Fastify({
    bodyLimit: settings.TOOLYARD_MAX_REQUEST_BYTES,
    requestTimeout: RECEIVE_TIMEOUT_MS,
    // Traffic has given the requests their time before a server is closed.
    forceCloseConnections: true,
    return503OnClosing: false,
    // h2oGPTe's clients join the ids of what they delete into one parameter.
    routerOptions: { ignoreTrailingSlash: true, ignoreDuplicateSlashes: true, maxParamLength: 8192 },
    genReqId: requestIdOf,
    frameworkErrors(error, request, reply) {
      traffic.follow(request, reply);
      sendError(request, reply, explain(error, request));
    },
  }).withTypeProvider<ZodTypeProvider>();

  app.decorateRequest("exchange");
  app.decorateRequest("caller");
  app.addHook("onRoute", requireDeclaredAccess);
  app.addHook("onRoute", (route) => {
    // No budget counts the requests of those who have no key.
    if (route.config?.access === "public") route.bodyLimit = UNCOUNTED_BYTES;
  });
  if (tracing) traceRequests(app, tracing);
  // This runs before the body is read, so a stranger's is never held.
  app.addHook("onRequest", async (request, reply) => {
    traffic.follow(request, reply);
    traffic.refuseIfStopping();
    if (request.is404) {
      const message = `This port has no route ${request.method} ${request.url.split("?")[0]}; /openapi.json lists its routes.`;
      throw new ToolyardError("not_found", message);
    }
    await checkAccess(request, keys);
    if (!request.caller) return;
    endWithKey(keys, request, reply);
    await admitRequest(memory, request, reply);
  });
  app.addHook("onSend", (request, reply, payload, done) => {
    countAnswer(request, reply, payload);
    done();
  });
  app.setErrorHandler((error, request, reply) =>
    sendError(request, reply, namingFullDisk(explain(error, request), settings)),
  );
  readJsonBodies(app);
  validateWithZod(app);
  await serveOpenApi(app);
  return app;
}

/** A caller's own id is kept, so that one id can be followed through its logs and ours. */
function requestIdOf({ headers }: IncomingMessage): string {
  const given = headers["x-request-id"];
  return typeof given === "string" && /^[\w.:-]{1,128}$/.test(given) ? given : `req-${randomHex()}`;
}
