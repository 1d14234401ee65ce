import { select } from "../catalog/d1.ts";
import { once } from "../catalog/once.ts";
import { insertResource, loadResource, notFound, replaceResource } from "../catalog/resources.ts";
import type { RequestIdentity } from "../core/ports/receipts.ts";
import { ApiError } from "../protocol/errors.ts";
import { newId } from "../protocol/ids.ts";
import { patchMetadata } from "../protocol/metadata.ts";
import type { Vault, VaultCreate, VaultUpdate } from "../protocol/vaults.ts";
import { activeCredentials, replaceCredential } from "./rows.ts";

export function createVault(db: D1Database, params: VaultCreate, request: RequestIdentity): Promise<Vault> {
  return once(db, request, async () => {
    const now = new Date().toISOString();
    const vault: Vault = {
      type: "vault",
      id: newId("vlt"),
      display_name: params.display_name,
      metadata: params.metadata ?? {},
      created_at: now,
      updated_at: now,
      archived_at: null,
    };
    return { outcome: vault, statements: [insertResource(vault)] };
  });
}

export async function getVault(db: D1Database, id: string): Promise<Vault> {
  return (await loadResource(db, "vault", id)).resource;
}

export function refuseIfArchived({ id, archived_at }: Vault): void {
  if (archived_at !== null) throw new ApiError(400, `Vault ${id} is archived, so it cannot be changed.`);
}

export function updateVault(db: D1Database, id: string, params: VaultUpdate, request: RequestIdentity): Promise<Vault> {
  return once(db, request, async () => {
    const { resource, revision } = await loadResource(db, "vault", id);
    refuseIfArchived(resource);
    const vault = {
      ...resource,
      display_name: params.display_name ?? resource.display_name,
      metadata: patchMetadata(resource.metadata, params.metadata),
      updated_at: new Date().toISOString(),
    };
    return { outcome: vault, statements: [replaceResource(vault, revision)] };
  });
}

/** Archives its credentials too. Archiving twice keeps the first time. */
export function archiveVault(db: D1Database, id: string, request: RequestIdentity): Promise<Vault> {
  return once(db, request, async () => {
    const { resource, revision } = await loadResource(db, "vault", id);
    if (resource.archived_at !== null) return { outcome: resource, statements: [] };
    const now = new Date().toISOString();
    const times = { archived_at: now, updated_at: now };
    const vault = { ...resource, ...times };
    const active = await activeCredentials(db, [id]);
    const erasures = active.map(({ credential }) => replaceCredential({ ...credential, ...times }));
    return { outcome: vault, statements: [replaceResource(vault, revision), ...erasures] };
  });
}

/** Its credentials go with it. */
export async function deleteVault(db: D1Database, id: string): Promise<void> {
  const deleted = await select(db, "DELETE FROM vaults WHERE id = ? RETURNING id", id);
  if (deleted.length === 0) throw notFound("vault", id);
}
