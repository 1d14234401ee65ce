/**
 * The simulation cannot give the real answer. This ends the whole call, so that no pipeline, `$(...)`, `|| true` or
 * `2>/dev/null` can hide it.
 */
export class Refusal extends Error {}

export const unsupported = (what: string): Refusal => new Refusal(`${what} is not supported in this sandbox`);

export const overLimit = (what: string): Refusal => new Refusal(`${what}, a limit of this sandbox`);

/** A command fails as the real one would: with a message on standard error, and an exit code. */
export class Failure extends Error {
  /** Undefined for the program's usual code. */
  readonly status: number | undefined;

  constructor(message: string, status?: number) {
    super(message);
    this.status = status;
  }
}

const REASONS = {
  ENOENT: "No such file or directory",
  EEXIST: "File exists",
  EISDIR: "Is a directory",
  ENOTDIR: "Not a directory",
  ENOTEMPTY: "Directory not empty",
  ELOOP: "Too many levels of symbolic links",
  EINVAL: "Invalid argument",
  ENAMETOOLONG: "File name too long",
  ENOSPC: "No space left on device",
};

export class DiskError extends Error {
  readonly code: keyof typeof REASONS;

  constructor(code: keyof typeof REASONS, detail = REASONS[code]) {
    super(`${code}: ${detail}`);
    this.code = code;
  }
}

export const fileFailure = (path: string, code: keyof typeof REASONS): Failure =>
  new Failure(`${path}: ${REASONS[code]}`);

export const SIGNALS = { HUP: 1, INT: 2, QUIT: 3, KILL: 9, PIPE: 13, TERM: 15 };

export function signalOf(text: string): [name: string, number: number] {
  const wanted = text.toUpperCase().replace(/^SIG/, "");
  const found = Object.entries({ EXIT: 0, ...SIGNALS }).find((signal) =>
    signal.some((spelling) => String(spelling) === wanted),
  );
  if (!found) throw unsupported(`the signal ${text}`);
  return found;
}

/** Ends a process, as a signal would. */
export class Killed extends Error {
  readonly status: number;

  constructor(signal: number) {
    super(`killed by signal ${signal}`);
    this.status = 128 + signal;
  }
}
