import { type ErrorCode, httpStatusByCode, ToolyardError } from "@toolyard/errors";
import { formatBytes } from "@toolyard/settings";
import type { FastifyError, FastifyInstance, FastifyReply, FastifyRequest } from "fastify";
import { z } from "zod";

/** The body of an error. OpenAI's clients read `error`, and many others read `detail`. */
export const errorBodySchema = z.object({
  detail: z.string(),
  code: z.int().optional().describe("The status. This and `message` are given under /api/v1"),
  message: z.string().optional(),
  error: z.object({
    message: z.string(),
    type: z.string(),
    param: z.string().nullable(),
    code: z.string(),
    request_id: z.string(),
    log: z.string().optional().describe("The log of a build that failed"),
    fields: z.array(z.object({ path: z.string(), message: z.string() })).optional(),
  }),
});

export type ErrorBody = z.input<typeof errorBodySchema>;

/** How a protocol's errors differ from the usual ones. */
export interface ErrorDialect {
  /** Replaces an error that this protocol answers with another status or other field paths. */
  restate?(error: ToolyardError, request: FastifyRequest): ToolyardError;
  /** Rewrites the usual body into the one that this protocol's clients read. */
  body?(usual: ErrorBody, error: ToolyardError): ErrorBody;
}

declare module "fastify" {
  interface FastifyInstance {
    errorDialect?: ErrorDialect;
  }
}

/** Every route of this Fastify scope, and of the scopes inside it, then answers errors in the dialect. */
export function useErrorDialect(scope: FastifyInstance, dialect: ErrorDialect): void {
  scope.decorate("errorDialect", dialect);
}

const specialTypes: Partial<Record<ErrorCode, string>> = {
  invalid_api_key: "authentication_error",
  forbidden: "permission_error",
  rate_limited: "rate_limit_error",
  server_busy: "server_busy",
};

/** How long a refused client may go on sending. */
const DISCARD_MS = 30_000;

/** Puts Fastify's complaints in words that name the cure, and masks anything unexpected. */
export function explain(thrown: unknown, request: FastifyRequest): ToolyardError {
  if (thrown instanceof ToolyardError) return request.server.errorDialect?.restate?.(thrown, request) ?? thrown;
  const { code, statusCode = 500, message } = thrown as FastifyError;
  if (code === "FST_ERR_CTP_BODY_TOO_LARGE") {
    const limit = formatBytes(request.routeOptions.bodyLimit);
    const setting = request.caller ? " (TOOLYARD_MAX_REQUEST_BYTES)" : "";
    return new ToolyardError("too_large", `The request is larger than ${limit}${setting}.`);
  }
  if (code === "FST_ERR_CTP_INVALID_MEDIA_TYPE") return wrongContentType(request);
  return statusCode < 500 ? new ToolyardError("invalid_request", message) : ToolyardError.from(thrown);
}

export function wrongContentType({ routeOptions, headers }: FastifyRequest): ToolyardError {
  const wanted = routeOptions.schema?.consumes?.[0] ?? "application/json";
  const given = headers["content-type"] ?? "none";
  return new ToolyardError("unsupported_media_type", `Send "Content-Type: ${wanted}"; the request has ${given}.`);
}

/** Notes the error for the request's log line, and returns what the client is told. */
export function reportError(request: FastifyRequest, error: ToolyardError): ErrorBody {
  request.exchange.error = error;
  const { code, message, details } = error;
  const type = specialTypes[code] ?? (httpStatusByCode[code] < 500 ? "invalid_request_error" : "server_error");
  const usual = {
    detail: message,
    error: {
      message,
      type,
      param: details.param ?? null,
      code,
      request_id: request.id,
      fields: details.fields,
      log: details.log,
    },
  };
  return request.server.errorDialect?.body?.(usual, error) ?? usual;
}

export function sendError(request: FastifyRequest, reply: FastifyReply, error: ToolyardError): void {
  const { raw: response } = reply.hijack();
  const body = JSON.stringify(reportError(request, error));
  if (response.headersSent) return void response.destroy();
  const { retryAfterSeconds } = error.details;
  if (request.exchange.codeMayHaveRun || error.code === "not_implemented")
    response.setHeader("x-should-retry", "false");
  else if (retryAfterSeconds) response.setHeader("retry-after", retryAfterSeconds);
  if (error.code === "invalid_api_key") response.setHeader("www-authenticate", "Bearer");
  response.writeHead(httpStatusByCode[error.code], {
    "content-type": "application/json; charset=utf-8",
    "content-length": Buffer.byteLength(body),
  });
  if (request.raw.complete || request.raw.destroyed) return void response.end(body);

  // Many clients send their whole body before they read. Ending now could reset the connection under them,
  // and they would see a broken pipe in place of this answer.
  response.write(body);
  const giveUp = setTimeout(() => response.destroy(), DISCARD_MS);
  response.once("close", () => clearTimeout(giveUp));
  request.raw
    .unpipe()
    .once("end", () => response.end())
    .resume();
}
