import { receiptFor, receiptName, repeats, type RequestIdentity } from "../core/ports/receipts.ts";
import type { Database } from "./database.ts";

type Row = { fingerprint: string; retries: number; expiresAt: number; seqs: string };

/**
 * Carries out a POST unless it repeats an earlier one, and either way returns the seqs that answer it. Call this inside
 * the log's transaction, so that the receipt commits with the entries.
 */
export function onlyOnce(database: Database, request: RequestIdentity, now: number, work: () => number[]): number[] {
  const name = receiptName(request);
  const [earlier] = database.query<Row>(
    "SELECT fingerprint, retries, expires_at AS expiresAt, seqs FROM receipts WHERE name = ?",
    name,
  );
  if (earlier && repeats(request, earlier, now)) return JSON.parse(earlier.seqs) as number[];

  const seqs = work();
  const { fingerprint, retries, expiresAt } = receiptFor(request, now);
  database.query("DELETE FROM receipts WHERE expires_at <= ?", now);
  const values = [name, fingerprint, retries, expiresAt, JSON.stringify(seqs)];
  database.query("INSERT OR REPLACE INTO receipts VALUES (?, ?, ?, ?, ?)", ...values);
  return seqs;
}
