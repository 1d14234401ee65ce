import type { ErrorBody, ErrorStatus } from "./errors.ts";
import { ApiError } from "./errors.ts";

/** A refusal that the SDK turns into an error class of its own, by its `error_code`. */
export class CodedError extends ApiError {
  readonly code: string;

  constructor(status: ErrorStatus, code: string, message: string) {
    super(status, message);
    this.code = code;
  }

  override toBody(requestId: string): ErrorBody & { error: { details: { error_code: string } } } {
    const body = super.toBody(requestId);
    return { ...body, error: { ...body.error, details: { error_code: this.code } } };
  }
}
