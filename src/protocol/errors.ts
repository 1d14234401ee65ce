import { z } from "zod";

const ERROR_TYPES = {
  400: "invalid_request_error",
  401: "authentication_error",
  403: "permission_error",
  404: "not_found_error",
  409: "invalid_request_error",
  413: "request_too_large",
  429: "rate_limit_error",
  500: "api_error",
  503: "api_error",
} as const;

const MEMORY_CONFLICTS = ["conflict_error", "memory_path_conflict_error", "memory_precondition_failed_error"] as const;

export type ErrorStatus = keyof typeof ERROR_TYPES;

export const ErrorBody = z
  .object({
    type: z.literal("error"),
    error: z.object({
      type: z.enum([...Object.values(ERROR_TYPES), ...MEMORY_CONFLICTS]),
      message: z.string(),
      details: z.object({ error_code: z.string() }).optional().describe("On the few refusals that have a code."),
    }),
    request_id: z.string(),
  })
  .meta({ id: "Error" });
export type ErrorBody = z.infer<typeof ErrorBody>;

/** A refusal whose message is written for the client. Any other error reaches it as a plain 500. */
export class ApiError extends Error {
  readonly status: ErrorStatus;

  constructor(status: ErrorStatus, message: string) {
    super(message);
    this.status = status;
  }

  toBody(requestId: string): ErrorBody {
    return { type: "error", error: { type: ERROR_TYPES[this.status], message: this.message }, request_id: requestId };
  }
}

export function isNotFound(error: unknown): error is ApiError {
  return error instanceof ApiError && error.status === 404;
}

export function noSuchSession(): ApiError {
  return new ApiError(404, "There is no session with this id.");
}

export function noSuchPage(): ApiError {
  return new ApiError(400, "page: this is not a next_page of this list.");
}
