/** The sandbox of this generation is gone for good, with its processes and its disk. */
export class SandboxLost extends Error {}

/** A sandbox or storage operation failed, but the sandbox, if there is one, may be well. Users see the message. */
export class StepFailed extends Error {
  readonly retryable: boolean;

  constructor(message: string, options: { retryable: boolean; cause?: unknown }) {
    super(message, options);
    this.retryable = options.retryable;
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
