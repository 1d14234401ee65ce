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

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
