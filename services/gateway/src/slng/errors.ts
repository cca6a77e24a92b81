import { type ErrorCode, ToolyardError } from "@toolyard/errors";
import type { ErrorDialect } from "../http/errors.ts";

const CODES: Partial<Record<ErrorCode, string>> = { invalid_api_key: "AUTH_REQUIRED", not_found: "RESOURCE_NOT_FOUND" };

/** The statuses, codes and field paths that SLNG's clients read. */
export const slngErrors: ErrorDialect = {
  // A body with a bad field is 422 there, and the field's path starts with the tool's type.
  restate(error, { body }) {
    const { fields } = error.details;
    if (error.code !== "invalid_request" || !fields) return error;
    const prefix = (body as { tool_type?: unknown } | undefined)?.tool_type === "code" ? "code." : "";
    return new ToolyardError("validation_failed", error.message, {
      ...error.details,
      fields: fields.map(({ path, message }) => ({ path: prefix + path, message })),
    });
  },
  body: (usual, { code }) => ({ ...usual, error: { ...usual.error, code: CODES[code] ?? code.toUpperCase() } }),
};
