import { select } from "../catalog/d1.ts";
import { once } from "../catalog/once.ts";
import { insertResource, loadResource, notFound, replaceResource } from "../catalog/resources.ts";
import type { RequestIdentity } from "../core/ports/receipts.ts";
import { ApiError } from "../protocol/errors.ts";
import { patched } from "../protocol/fields.ts";
import { newId } from "../protocol/ids.ts";
import type { MemoryStore, MemoryStoreCreate, MemoryStoreUpdate } from "../protocol/memory-stores.ts";
import { patchMetadata } from "../protocol/metadata.ts";

export function createStore(db: D1Database, params: MemoryStoreCreate, request: RequestIdentity): Promise<MemoryStore> {
  return once(db, request, async () => {
    const now = new Date().toISOString();
    const store: MemoryStore = {
      type: "memory_store",
      id: newId("memstore"),
      name: params.name,
      description: params.description ?? "",
      metadata: params.metadata ?? {},
      created_at: now,
      updated_at: now,
      archived_at: null,
    };
    return { outcome: store, statements: [insertResource(store)] };
  });
}

export async function getStore(db: D1Database, id: string): Promise<MemoryStore> {
  return (await loadResource(db, "memory_store", id)).resource;
}

export function storeIsArchived(id: string): ApiError {
  return new ApiError(400, `Memory store ${id} is archived, so it cannot be changed.`);
}

export function updateStore(
  db: D1Database,
  id: string,
  params: MemoryStoreUpdate,
  request: RequestIdentity,
): Promise<MemoryStore> {
  return once(db, request, async () => {
    const { resource, revision } = await loadResource(db, "memory_store", id);
    if (resource.archived_at !== null) throw storeIsArchived(id);
    const store = {
      ...resource,
      name: params.name ?? resource.name,
      description: patched(resource.description, params.description, ""),
      metadata: patchMetadata(resource.metadata, params.metadata),
      updated_at: new Date().toISOString(),
    };
    return { outcome: store, statements: [replaceResource(store, revision)] };
  });
}

/** Its memories and their versions go with it. */
export async function deleteStore(db: D1Database, id: string): Promise<void> {
  const deleted = await select(db, "DELETE FROM memory_stores WHERE id = ? RETURNING id", id);
  if (deleted.length === 0) throw notFound("memory_store", id);
}
