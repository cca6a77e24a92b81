import { Metadata, type ServiceError, type StatusObject, status } from "@grpc/grpc-js";
import { type ErrorCode, ToolyardError } from "@toolyard/errors";

const ERROR_KEY = "toolyard-error-bin";
/** Trailers are limited to 8 KiB in all. */
const MAX_MESSAGE_LENGTH = 1000;
const MAX_FIELDS = 8;

const statusByCode: Record<ErrorCode, status> = {
  invalid_request: status.INVALID_ARGUMENT,
  invalid_api_key: status.UNAUTHENTICATED,
  forbidden: status.PERMISSION_DENIED,
  not_found: status.NOT_FOUND,
  conflict: status.ABORTED,
  agent_name_conflict: status.ALREADY_EXISTS,
  build_required: status.FAILED_PRECONDITION,
  too_large: status.INVALID_ARGUMENT,
  unsupported_media_type: status.INVALID_ARGUMENT,
  validation_failed: status.INVALID_ARGUMENT,
  rate_limited: status.RESOURCE_EXHAUSTED,
  internal: status.INTERNAL,
  not_implemented: status.UNIMPLEMENTED,
  unavailable: status.UNAVAILABLE,
  server_busy: status.UNAVAILABLE,
  deadline_exceeded: status.DEADLINE_EXCEEDED,
};

export function toStatus({ code, message, details }: ToolyardError): StatusObject {
  const metadata = new Metadata();
  const fields = details.fields?.slice(0, MAX_FIELDS);
  metadata.set(ERROR_KEY, Buffer.from(JSON.stringify({ code, details: { ...details, fields } })));
  return { code: statusByCode[code], details: message.slice(0, MAX_MESSAGE_LENGTH).toWellFormed(), metadata };
}

export function doesNotAnswer(serviceName: string, cause: unknown): ToolyardError {
  return new ToolyardError("unavailable", `The ${serviceName} does not answer.`, { cause, retryAfterSeconds: 1 });
}

export function fromStatus(cause: ServiceError, serviceName: string): ToolyardError {
  const [sent] = cause.metadata.get(ERROR_KEY);
  if (!sent) return doesNotAnswer(serviceName, cause);
  const { code, details } = JSON.parse(sent.toString());
  return new ToolyardError(code, cause.details, details);
}
