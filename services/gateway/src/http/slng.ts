/** Routes that SLNG's clients call answer errors with the statuses, codes and field paths that those clients read. */
import { type ErrorCode, ToolyardError } from "@toolyard/errors";
import type { FastifyRequest } from "fastify";

const CODES: Partial<Record<ErrorCode, string>> = { invalid_api_key: "AUTH_REQUIRED", not_found: "RESOURCE_NOT_FOUND" };

export function isSlngRoute(request: FastifyRequest): boolean {
  return request.routeOptions.url?.startsWith("/v1/agents") ?? false;
}

export function slngCode(code: ErrorCode): string {
  return CODES[code] ?? code.toUpperCase();
}

/** A body with a bad field is 422 there, and the field's path starts with the tool's type. */
export function inSlngTerms(error: ToolyardError, { body }: FastifyRequest): ToolyardError {
  const { fields } = error.details;
  if (error.code !== "invalid_request" || !fields) return error;
  const prefix = (body as { tool_type?: unknown } | undefined)?.tool_type === "code" ? "code." : "";
  return new ToolyardError("validation_failed", error.message, {
    ...error.details,
    fields: fields.map(({ path, message }) => ({ path: prefix + path, message })),
  });
}
