import { ApiError } from "./errors.ts";

/** Stored data is in a version that this build does not know, as after a rollback. Waiting loses nothing. */
export class NewerData extends ApiError {
  constructor(what: string, found: number, known: number) {
    const versions = `version ${found}; this one knows ${known === 0 ? "none" : `up to ${known}`}`;
    super(503, `A newer Belay wrote ${what} (${versions}). Upgrade Belay to use it.`);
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
