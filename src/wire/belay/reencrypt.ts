import { appSealContext } from "../../features/github/apps.ts";
import { DEFAULT_ADMIN, requireServerAccess, SERVER_KEY } from "../../features/keys/access.ts";
import { hasOtherNamespaces } from "../../features/namespaces/namespaces.ts";
import { providerSealContext } from "../../features/namespaces/provider-keys.ts";
import { triggerSealContext } from "../../features/triggers/rows.ts";
import { type VaultPorts, vaultPorts } from "../../features/vaults/credentials.ts";
import { tokenSealContext } from "../../features/vaults/repository-tokens.ts";
import { sealContextOf } from "../../features/vaults/rows.ts";
import { type Credential, Reencryption } from "../../features/vaults/schemas.ts";
import { webhookSealContext } from "../../features/webhooks/endpoints.ts";
import type { Webhook } from "../../features/webhooks/schemas.ts";
import { LIMITS } from "../../limits.ts";
import { serverStore, type Statement } from "../../store/store.ts";
import { Routes } from "../http/router.ts";

type Row = Record<"id" | "sealed" | "body" | "namespace" | "provider" | "session_id" | "resource_id", string>;

interface SecretTable {
  name: string;
  /** The columns that find a row, and the others that `context` reads. */
  key: (keyof Row)[];
  reads?: string[];
  filter?: string;
  context(row: Row): string;
}

const BODY = ["format", "body"];

/** The first column of each key is what an operator can look up. */
const TABLES: SecretTable[] = [
  { name: "github_apps", key: ["id"], context: ({ id }) => appSealContext(id) },
  {
    name: "credentials",
    key: ["id"],
    reads: BODY,
    filter: "AND NOT archived",
    context: ({ body }) => sealContextOf(JSON.parse(body) as Credential),
  },
  {
    name: "repository_tokens",
    key: ["session_id", "resource_id"],
    context: (row) => tokenSealContext(row.resource_id),
  },
  {
    name: "webhooks",
    key: ["id"],
    reads: BODY,
    context: ({ body }) => webhookSealContext(JSON.parse(body) as Webhook),
  },
  { name: "triggers", key: ["id"], context: ({ id }) => triggerSealContext(id) },
  {
    name: "provider_keys",
    key: ["namespace", "provider"],
    context: (row) => providerSealContext(row.namespace, row.provider),
  },
];

/** Secrets under a lost key sort last, so that they do not block the others. */
const OPENABLE_FIRST = "ORDER BY EXISTS (SELECT 1 FROM json_each(?) WHERE instr(sealed, value) = 1) DESC LIMIT ?";

function underAnotherKey({ name, filter = "" }: SecretTable): string {
  return `FROM ${name} WHERE namespace = $namespace ${filter} AND instr(sealed, ?) <> 1`;
}

/** A secret that was replaced or erased since it was read stays so. */
function reseal({ name, key }: SecretTable, row: Row, sealed: string): Statement {
  const columns = [...key, "sealed" as const];
  const isSame = columns.map((column) => `${column} = ?`).join(" AND ");
  return [
    `UPDATE ${name} SET sealed = ? WHERE namespace = $namespace AND ${isSame}`,
    sealed,
    ...columns.map((column) => row[column]),
  ];
}

/** Moves one batch of secrets to the first key. It may be repeated, and may run beside any other write. */
export async function reencrypt({ store, keyring }: VaultPorts): Promise<Reencryption> {
  const [current = "", ...older] = keyring.prefixes;
  const updates: Statement[] = [];
  const unreadable = new Set<string>();
  for (const table of TABLES) {
    const { key, reads = [] } = table;
    const sql = `SELECT sealed, ${[...key, ...reads].join(", ")} ${underAnotherKey(table)} ${OPENABLE_FIRST}`;
    for (const row of await store.select<Row>(sql, current, JSON.stringify(older), LIMITS.reencryptedSecrets)) {
      const context = table.context(row);
      const secret = keyring.open(row.sealed, context);
      if (secret === null) unreadable.add(row[key[0] ?? "id"]);
      else updates.push(reseal(table, row, keyring.seal(secret, context)));
    }
  }

  const count = `SELECT ${TABLES.map((table) => `(SELECT count(*) ${underAnotherKey(table)})`).join(" + ")} AS remaining`;
  const results = await store.transact<{ remaining: number }>([...updates, [count, ...TABLES.map(() => current)]]);
  const remaining = results.pop()?.results[0]?.remaining ?? 0;
  const reencrypted = results.filter(({ meta }) => meta.changes > 0).length;
  return { type: "vault_reencryption", reencrypted, remaining, unreadable: [...unreadable] };
}

export const reencryptRoutes = new Routes("Vaults");

reencryptRoutes.add(
  "POST /v1/belay/vaults/reencrypt",
  "Move a batch of secrets, of all namespaces, to the first key in BELAY_VAULT_KEY",
  { id: "reencryptVaults", scopes: DEFAULT_ADMIN, answer: Reencryption, says: "What was moved, and what is left." },
  async ({ store, env, caller }) => {
    // The answer names what the other namespaces have stored.
    if (await hasOtherNamespaces(store)) requireServerAccess(caller, SERVER_KEY, "Encrypting secrets anew");
    return reencrypt(vaultPorts(serverStore(env), env));
  },
);
