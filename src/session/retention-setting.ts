import { LIMITS } from "../limits.ts";

/** `BELAY_RETENTION_DAYS`, or null if sessions are kept. Throws if it is faulty. */
export function retentionDaysOf({ BELAY_RETENTION_DAYS }: { BELAY_RETENTION_DAYS?: string | number }): number | null {
  const text = String(BELAY_RETENTION_DAYS ?? "").trim();
  if (text === "") return null;
  if (/^[1-9]\d*$/.test(text) && Number(text) <= LIMITS.retentionDays) return Number(text);
  throw new Error(`The setting BELAY_RETENTION_DAYS must be a whole number from 1 to ${LIMITS.retentionDays}.`);
}
