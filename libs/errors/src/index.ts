/** Every failure that a caller can be told about, with the HTTP status that stands for it. */
export const httpStatusByCode = {
  invalid_request: 400,
  invalid_api_key: 401,
  forbidden: 403,
  not_found: 404,
  conflict: 409,
  agent_name_conflict: 409,
  build_required: 409,
  too_large: 413,
  unsupported_media_type: 415,
  validation_failed: 422,
  rate_limited: 429,
  internal: 500,
  not_implemented: 501,
  unavailable: 503,
  server_busy: 503,
  deadline_exceeded: 504,
} as const;

export type ErrorCode = keyof typeof httpStatusByCode;

export interface FieldProblem {
  path: string;
  message: string;
}

export interface ErrorDetails {
  /** The request field at fault. */
  param?: string | undefined;
  fields?: FieldProblem[] | undefined;
  retryAfterSeconds?: number | undefined;
  /** A failed build's. */
  log?: string | undefined;
}

/** A failure whose message is written for the caller. Any other error is masked before it leaves a service. */
export class ToolyardError extends Error {
  override readonly name = "ToolyardError";
  readonly code: ErrorCode;
  readonly details: ErrorDetails;

  constructor(code: ErrorCode, message: string, { cause, ...details }: ErrorDetails & ErrorOptions = {}) {
    super(message, cause === undefined ? undefined : { cause });
    this.code = code;
    this.details = details;
  }

  /** Keeps an unexpected error as the cause, for the log, and gives the caller nothing of it. */
  static from(error: unknown): ToolyardError {
    if (error instanceof ToolyardError) return error;
    return new ToolyardError("internal", "Toolyard failed to handle this; its log has the cause.", { cause: error });
  }
}
