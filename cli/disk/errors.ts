import { hasCode } from "../../src/util/error-code.ts";

/** For `.catch`: a missing file gives `undefined`, and any other failure is thrown on. */
export function ifMissing(error: unknown): undefined {
  if (hasCode(error, "ENOENT")) return undefined;
  throw error;
}
