import { ApiError, type ErrorBody, type ErrorStatus } from "./errors.ts";

/** A refusal with an `error_code`, by which a client tells it from others. The SDK has error classes for some. */
export class CodedError extends ApiError {
  readonly code: string;

  constructor(status: ErrorStatus, code: string, message: string) {
    super(status, message);
    this.code = code;
  }

  override toBody(requestId: string): ErrorBody {
    const body = super.toBody(requestId);
    return { ...body, error: { ...body.error, details: { error_code: this.code } } };
  }
}
