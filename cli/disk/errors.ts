/** Whether a system call or a library failed with this `code`. */
export function hasCode(error: unknown, code: string): boolean {
  return error instanceof Error && "code" in error && error.code === code;
}

/** For `.catch`: a missing file gives `undefined`, and any other failure is thrown on. */
export function ifMissing(error: unknown): undefined {
  if (hasCode(error, "ENOENT")) return undefined;
  throw error;
}
