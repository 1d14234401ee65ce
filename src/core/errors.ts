export type ErrorCode =
  | "invalid"
  | "unauthenticated"
  | "forbidden"
  | "not_found"
  | "conflict"
  | "too_large"
  | "rate_limited"
  | "internal"
  | "unavailable";

/** A request failed, and the message is written for its sender. Each protocol has its own way to show the code. */
export class RequestError extends Error {
  readonly code: ErrorCode;
  /** Tells this failure from others with its code, for the few that a client handles. */
  readonly reason: string | undefined;

  constructor(code: ErrorCode, message: string, reason?: string) {
    super(message);
    this.code = code;
    this.reason = reason;
  }
}

/** The request itself is at fault, so it changed nothing, and would fail again. */
export function isRefusal(error: unknown): error is RequestError {
  return error instanceof RequestError && error.code !== "internal" && error.code !== "unavailable";
}

export function isNotFound(error: unknown): error is RequestError {
  return error instanceof RequestError && error.code === "not_found";
}

/** For `catch`. */
export function nullIfMissing(error: unknown): null {
  if (isNotFound(error)) return null;
  throw error;
}

/** For `catch`: says which field of the request named what was not found. */
export function namingMissing(field: string): (error: unknown) => never {
  return (error) => {
    throw isNotFound(error) ? new RequestError("not_found", `${field}: ${error.message}`) : error;
  };
}

/** For `catch`: a service that the request needs has failed. Only the log shows the cause. */
export function asUnavailable(message: string): (cause: unknown) => never {
  return (cause) => {
    throw Object.assign(new RequestError("unavailable", message), { cause });
  };
}

export function noSuchSession(): RequestError {
  return new RequestError("not_found", "There is no session with this id.");
}

export function noSuchPage(): RequestError {
  return new RequestError("invalid", "page: this is not a next_page of this list.");
}

/** The sandbox of this generation is gone for good, with its processes and its disk. */
export class SandboxLost extends Error {}

/** A sandbox or storage operation failed, but the sandbox, if there is one, may be well. Users see the message. */
export class StepFailed extends Error {
  readonly retryable: boolean;

  constructor(message: string, options: { retryable: boolean; cause?: unknown }) {
    super(message, options);
    this.retryable = options.retryable;
  }

  asRequestError(): RequestError {
    return new RequestError(this.retryable ? "unavailable" : "internal", this.message);
  }
}

/** A stored object cannot be read, and never will be. */
export class ObjectDamaged extends StepFailed {
  readonly key: string;

  constructor(key: string, problem: string) {
    super(`The stored object ${key} ${problem}.`, { retryable: false });
    this.key = key;
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Stored data is in a version that this build does not know, as after a rollback. Waiting loses nothing. */
export class NewerData extends RequestError {
  constructor(what: string, found: number, known: number) {
    const versions = `version ${found}; this one knows ${known === 0 ? "none" : `up to ${known}`}`;
    super("unavailable", `A newer Belay wrote ${what} (${versions}). Upgrade Belay to use it.`);
  }
}

export function refuseNewer(what: string, found: number, known: number): void {
  if (found > known) throw new NewerData(what, found, known);
}

/** For JSON that has its version in `field`. Call it before checking the shape, which another version need not have. */
export function refuseNewerJson(what: string, json: unknown, field: string, known: number): void {
  const found = (json as Record<string, unknown> | null)?.[field];
  if (typeof found === "number") refuseNewer(what, found, known);
}

/** The message of a recovery that no error of the loop's own caused. */
export const OBJECT_RESTARTED = "The session's object restarted.";
