import { messageOf, nullIfMissing } from "../../core/errors.ts";
import { newId } from "../../core/ids.ts";
import type { Env } from "../../env.ts";
import { LIMITS } from "../../limits.ts";
import { runtimeClient } from "../../runtime/methods.ts";
import { appliedMigrations } from "../../store/migrate.ts";
import type { Store } from "../../store/store.ts";
import { vaultKeyProblem } from "../vaults/keyring.ts";
import { failed, passed, warned } from "./findings.ts";
import type { Finding } from "./schemas.ts";
import { checkSettings } from "./settings.ts";

const HOW =
  "in the tenant's settings.env and deploy again, or with `wrangler secret put`. `belay dev` reads .dev.vars.";

async function checkDatabase(store: Store, known: string[]): Promise<Finding> {
  const applied = await appliedMigrations(store);
  const pending = known.filter((name) => !applied.includes(name));
  const unknown = applied.filter((name) => !known.includes(name));
  if (pending.length > 0) {
    const advice = "Run `wrangler d1 migrations apply DB --remote`, which applies them or says why it cannot.";
    return failed("database", `D1 lacks the migrations ${pending.join(", ")}.`, advice);
  }
  if (unknown.length > 0) {
    return warned("database", `A newer Belay has applied ${unknown.join(", ")}.`, "Deploy that version.");
  }
  return passed("database", `D1 has all ${known.length} migrations.`);
}

async function checkBucket({ bucket }: Store): Promise<Finding> {
  await bucket.head("diagnostics");
  return passed("bucket", "R2 answers.");
}

/** Asking for a session that does not exist still starts its object, and stores nothing. */
async function checkObjects(env: Env): Promise<Finding> {
  await runtimeClient(env, newId("sesn")).wake().catch(nullIfMissing);
  return passed("objects", "A session's Durable Object starts.");
}

function checkKeys({ BELAY_API_KEY = "", BELAY_VAULT_KEY }: Env): Finding[] {
  const vaultProblem = vaultKeyProblem(BELAY_VAULT_KEY);
  const put = (name: string): string => `Set a long random one with \`wrangler secret put ${name}\`.`;
  return [
    BELAY_API_KEY.trim().length < LIMITS.shortestAdvisedKeyChars
      ? warned("admin key", "BELAY_API_KEY is short enough to guess.", put("BELAY_API_KEY"))
      : passed("admin key", "BELAY_API_KEY is set."),
    vaultProblem === null
      ? passed("vault key", "BELAY_VAULT_KEY is set.")
      : warned("vault key", vaultProblem, put("BELAY_VAULT_KEY")),
  ];
}

/** Starts no sandbox and calls no model. `migrations` names the D1 migrations of this build. */
export async function checkDeployment(store: Store, env: Env, migrations: string[]): Promise<Finding[]> {
  const broken =
    (check: string, binding: string) =>
    (error: unknown): Finding =>
      failed(
        check,
        messageOf(error),
        `Try again. If it lasts, check the Worker's binding ${binding}, and deploy again.`,
      );
  const storage = await Promise.all([
    checkDatabase(store, migrations).catch(broken("database", "DB")),
    checkBucket(store).catch(broken("bucket", "BUCKET")),
    checkObjects(env).catch(broken("objects", "SESSIONS")),
  ]);
  return [...storage, ...checkKeys(env), ...checkSettings(env, HOW)];
}
