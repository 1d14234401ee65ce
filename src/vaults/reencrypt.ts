import { type Statement, transact } from "../catalog/d1.ts";
import { LIMITS } from "../limits.ts";
import type { Reencryption } from "../protocol/vaults.ts";
import type { VaultStore } from "./credentials.ts";
import { placeOf, selectActive } from "./rows.ts";

const UNDER_ANOTHER_KEY = "AND instr(sealed, ?) <> 1";
/** Those under a lost key come last, so that they hold up no others. */
const OPENABLE_FIRST = "ORDER BY EXISTS (SELECT 1 FROM json_each(?) WHERE instr(sealed, value) = 1) DESC LIMIT ?";
/** A secret that was replaced or erased since it was read stays so. */
const RESEAL = "UPDATE credentials SET sealed = ? WHERE id = ? AND sealed = ?";

/** Moves one batch of secrets to the first key. It may be repeated, and may run beside any other write. */
export async function reencrypt({ db, keyring }: VaultStore): Promise<Reencryption> {
  const [current = "", ...older] = keyring.prefixes;
  const clauses = `${UNDER_ANOTHER_KEY} ${OPENABLE_FIRST}`;
  const stale = await selectActive(db, clauses, current, JSON.stringify(older), LIMITS.reencryptedSecrets);

  const updates: Statement[] = [];
  const unreadable: string[] = [];
  for (const { credential, sealed } of stale) {
    const secret = keyring.open(sealed, placeOf(credential));
    if (secret === null) unreadable.push(credential.id);
    else updates.push([RESEAL, keyring.seal(secret, placeOf(credential)), credential.id, sealed]);
  }
  const count = `SELECT count(*) AS remaining FROM credentials WHERE NOT archived ${UNDER_ANOTHER_KEY}`;
  const results = await transact<{ remaining: number }>(db, [...updates, [count, current]]);
  const remaining = results.pop()?.results[0]?.remaining ?? 0;
  const reencrypted = results.filter(({ meta }) => meta.changes > 0).length;
  return { type: "vault_reencryption", reencrypted, remaining, unreadable };
}
