import { isSameEndpoint } from "../../core/agent.ts";
import { RequestError } from "../../core/errors.ts";
import { newId } from "../../core/ids.ts";
import type { Settings } from "../../env.ts";
import { LIMITS } from "../../limits.ts";
import { type Change, once } from "../../store/once.ts";
import { conditionsOf, type ListFilter, newestFirst, type PageRequest } from "../../store/pages.ts";
import type { RequestIdentity } from "../../store/receipts.ts";
import { loadResource, replaceResource } from "../../store/resources.ts";
import type { Statement, Store } from "../../store/store.ts";
import { defineCredential, defineSecret, reviseCredential, reviseSecret } from "./credential-definition.ts";
import { Keyring } from "./keyring.ts";
import {
  activeCredentials,
  insertCredential,
  openSecret,
  replaceCredential,
  replaceSecret,
  sealContextOf,
  selectActive,
} from "./rows.ts";
import type { Credential, CredentialCreate, CredentialPage, CredentialUpdate, Vault } from "./schemas.ts";
import { getVault, refuseIfArchived } from "./vaults.ts";

export interface CredentialPath {
  vault_id: string;
  id: string;
}

export interface VaultPorts {
  store: Store;
  keyring: Keyring;
}

export function vaultPorts(store: Store, settings: Settings): VaultPorts {
  return { store, keyring: new Keyring(settings.BELAY_VAULT_KEY) };
}

function notFound({ vault_id, id }: CredentialPath): RequestError {
  return new RequestError(
    "not_found",
    `There is no credential ${JSON.stringify(id)} in the vault ${JSON.stringify(vault_id)}.`,
  );
}

/** A plain hash of a body with a secret in it would let a reader of the database test guesses. */
export function concealed(request: RequestIdentity, keyring: Keyring): RequestIdentity {
  return { ...request, fingerprint: keyring.digest(request.fingerprint) };
}

/** Commits only if the vault and its credentials are still as `plan` read them. */
function changeVault(
  store: Store,
  vaultId: string,
  request: RequestIdentity,
  plan: (vault: Vault, now: string) => Promise<Change<Credential>>,
): Promise<Credential> {
  return once(store, request, async () => {
    const { resource, revision } = await loadResource(store, "vault", vaultId);
    const { outcome, statements } = await plan(resource, new Date().toISOString());
    return { outcome, statements: [replaceResource(resource, revision), ...statements] };
  });
}

function refuseDuplicate({ id, auth: held }: Credential, { auth }: CredentialCreate): void {
  if ("secret_name" in held && "secret_name" in auth && held.secret_name === auth.secret_name) {
    throw new RequestError("conflict", `auth.secret_name: ${id} in this vault already has that name`);
  }
  if (
    "mcp_server_url" in held &&
    "mcp_server_url" in auth &&
    isSameEndpoint(held.mcp_server_url, auth.mcp_server_url)
  ) {
    throw new RequestError("conflict", `auth.mcp_server_url: ${id} in this vault is already for that server`);
  }
}

export function createCredential(
  { store, keyring }: VaultPorts,
  vaultId: string,
  params: CredentialCreate,
  request: RequestIdentity,
): Promise<Credential> {
  return changeVault(store, vaultId, concealed(request, keyring), async (vault, now) => {
    refuseIfArchived(vault);
    const active = await activeCredentials(store, [vaultId]);
    for (const { credential } of active) refuseDuplicate(credential, params);
    if (active.length >= LIMITS.vaultCredentials) {
      throw new RequestError(
        "invalid",
        `A vault holds at most ${LIMITS.vaultCredentials} credentials that are not archived.`,
      );
    }
    const credential = defineCredential(newId("vcrd"), vaultId, params, now);
    const sealed = keyring.seal(defineSecret(params), sealContextOf(credential));
    return { outcome: credential, statements: [insertCredential(credential, sealed)] };
  });
}

export async function getCredential(store: Store, path: CredentialPath): Promise<Credential> {
  const sql = "SELECT format, body FROM credentials WHERE namespace = $namespace AND id = ? AND vault_id = ?";
  const [credential] = await store.selectBodies<Credential>(sql, path.id, path.vault_id);
  if (!credential) throw notFound(path);
  return credential;
}

/** Newest first. */
export async function listCredentials(
  store: Store,
  vaultId: string,
  query: ListFilter & PageRequest,
): Promise<CredentialPage> {
  const conditions: Statement[] = [["vault_id = ?", vaultId], ...conditionsOf(query)];
  const [page] = await Promise.all([
    newestFirst<Credential>(store, "credentials", query, conditions),
    getVault(store, vaultId),
  ]);
  return page;
}

export function updateCredential(
  { store, keyring }: VaultPorts,
  path: CredentialPath,
  params: CredentialUpdate,
  request: RequestIdentity,
): Promise<Credential> {
  return changeVault(store, path.vault_id, concealed(request, keyring), async (_, now) => {
    const credential = reviseCredential(await getCredential(store, path), params, now);
    const statements = [replaceCredential(credential)];
    const [stored] = await selectActive(store, "AND id = ?", path.id);
    if (!stored) throw notFound(path);
    const secret = reviseSecret(credential.auth, params, () => openSecret(stored, keyring));
    if (secret !== null) statements.push(replaceSecret(credential, secret, keyring));
    return { outcome: credential, statements };
  });
}

/** Archiving again keeps the original `archived_at`. */
export function archiveCredential(store: Store, path: CredentialPath, request: RequestIdentity): Promise<Credential> {
  return changeVault(store, path.vault_id, request, async (_, now) => {
    const credential = await getCredential(store, path);
    if (credential.archived_at !== null) return { outcome: credential, statements: [] };
    const archived = { ...credential, archived_at: now, updated_at: now };
    return { outcome: archived, statements: [replaceCredential(archived)] };
  });
}

export async function deleteCredential(store: Store, path: CredentialPath): Promise<void> {
  const sql = "DELETE FROM credentials WHERE namespace = $namespace AND id = ? AND vault_id = ? RETURNING id";
  if ((await store.select(sql, path.id, path.vault_id)).length === 0) throw notFound(path);
}
