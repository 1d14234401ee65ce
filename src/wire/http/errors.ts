import { z } from "zod";
import type { ErrorCode, RequestError } from "../../core/errors.ts";
import { MemoryConflict } from "../../features/memory/schemas.ts";
import { namedObject } from "../../store/fields.ts";

const HTTP_ERRORS = {
  invalid: { status: 400, type: "invalid_request_error" },
  unauthenticated: { status: 401, type: "authentication_error" },
  forbidden: { status: 403, type: "permission_error" },
  not_found: { status: 404, type: "not_found_error" },
  conflict: { status: 409, type: "invalid_request_error" },
  too_large: { status: 413, type: "request_too_large" },
  rate_limited: { status: 429, type: "rate_limit_error" },
  internal: { status: 500, type: "api_error" },
  unavailable: { status: 503, type: "api_error" },
} as const satisfies Record<ErrorCode, { status: number; type: string }>;

export type ErrorStatus = (typeof HTTP_ERRORS)[ErrorCode]["status"];

const MEMORY_CONFLICTS = ["conflict_error", "memory_path_conflict_error", "memory_precondition_failed_error"] as const;

export const ErrorBody = namedObject("Error", {
  type: z.literal("error"),
  error: z.object({
    type: z.enum([...new Set(Object.values(HTTP_ERRORS).map(({ type }) => type)), ...MEMORY_CONFLICTS]),
    message: z.string(),
    details: z.object({ error_code: z.string() }).optional().describe("On the few refusals that have a code."),
  }),
  request_id: z.string(),
});
export type ErrorBody = z.infer<typeof ErrorBody>;

export function httpStatus({ code }: RequestError): ErrorStatus {
  return HTTP_ERRORS[code].status;
}

export function errorBody(failure: RequestError, requestId: string): ErrorBody {
  const { code, message, reason } = failure;
  const kind = failure instanceof MemoryConflict ? failure.details : { type: HTTP_ERRORS[code].type };
  const error = { ...kind, message, ...(reason && { details: { error_code: reason } }) };
  return { type: "error", error, request_id: requestId };
}
