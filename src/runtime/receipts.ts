import { RequestError } from "../core/errors.ts";
import { LIMITS } from "../limits.ts";
import { receiptFor, receiptName, repeats, type RequestIdentity } from "../store/receipts.ts";
import type { Database } from "../store/sqlite.ts";

type Row = { fingerprint: string; retries: number; id: string | null; expiresAt: number; seqs: string };

/** The SDKs wait this long before their first retry, and twice as long before each next one, up to the longest. */
const SDK_BACKOFF_MS = { first: 500, longest: 8000 };
/** How long an answer may take to get lost, beside those waits. */
const LOSS_MS = 10_000;

function receiptOf(database: Database, request: RequestIdentity): Row | undefined {
  const sql =
    "SELECT fingerprint, retries, request_id AS id, expires_at AS expiresAt, seqs FROM receipts WHERE name = ?";
  return database.query<Row>(sql, receiptName(request))[0];
}

/**
 * People send "continue" twice. If the SDK's retry comes later than a lost answer explains, it may well belong to such
 * a second message, which a 200 would drop without a word.
 */
export function refuseDoubtfulRetry(database: Database, request: RequestIdentity, now: number): void {
  const earlier = request.key === null && request.retries > 0 ? receiptOf(database, request) : undefined;
  if (!earlier || earlier.id === request.id || !repeats(request, earlier, now)) return;
  const ageMs = now - (earlier.expiresAt - LIMITS.sdkRetryWindowMs);
  const waitsMs = Math.min(SDK_BACKOFF_MS.first * 2 ** request.retries, SDK_BACKOFF_MS.longest * request.retries);
  if (ageMs <= waitsMs + LOSS_MS) return;
  const problem = `The same message was taken ${Math.round(ageMs / 1000)} s ago, and this may be a retry of it`;
  throw new RequestError("conflict", `${problem}. If it is a new one, send it again. An Idempotency-Key avoids this.`);
}

/** The seqs that answered the POST that this one repeats, if it repeats one. */
export function earlierAnswer(database: Database, request: RequestIdentity, now: number): number[] | null {
  const earlier = receiptOf(database, request);
  return earlier && (earlier.id === request.id || repeats(request, earlier, now))
    ? (JSON.parse(earlier.seqs) as number[])
    : null;
}

/**
 * Carries out a POST unless it repeats an earlier one, and either way returns the seqs that answer it. Call this inside
 * the log's transaction, so that the receipt commits with the entries.
 */
export function onlyOnce(database: Database, request: RequestIdentity, now: number, work: () => number[]): number[] {
  const earlier = earlierAnswer(database, request, now);
  if (earlier) return earlier;

  const seqs = work();
  const { fingerprint, retries, expiresAt } = receiptFor(request, now);
  database.query("DELETE FROM receipts WHERE expires_at <= ?", now);
  const values = [receiptName(request), fingerprint, retries, request.id ?? null, expiresAt, JSON.stringify(seqs)];
  database.query("INSERT OR REPLACE INTO receipts VALUES (?, ?, ?, ?, ?, ?)", ...values);
  return seqs;
}
