import { z } from "zod";
import { ADMIN, BROWSE, orWorker } from "../../../features/keys/access.ts";
import { listMemories } from "../../../features/memory/listing.ts";
import { createMemory, deleteMemory, getMemory, updateMemory, writerOf } from "../../../features/memory/memories.ts";
import {
  DeletedMemory,
  DeletedMemoryStore,
  Memory,
  MemoryCreate,
  MemoryOperation,
  MemoryPage,
  MemoryStore,
  MemoryStoreCreate,
  MemoryStorePage,
  MemoryStoreUpdate,
  MemoryUpdate,
  MemoryVersion,
  MemoryVersionPage,
  MemoryView,
  PathPrefix,
  Sha256,
} from "../../../features/memory/schemas.ts";
import { createStore, deleteStore, getStore, updateStore } from "../../../features/memory/stores.ts";
import { getVersion, listVersions, redactVersion } from "../../../features/memory/versions.ts";
import { LIMITS } from "../../../limits.ts";
import { Reference } from "../../../store/fields.ts";
import { archiveResource, listResources } from "../../../store/resources.ts";
import { CREATED_AT_PARAMS, LIST_PARAMS, listFilter, PAGE_PARAMS, timeRange } from "../../http/list-query.ts";
import { Routes, strictQuery } from "../../http/router.ts";

export const memoryRoutes = new Routes("Memory stores");

memoryRoutes.add(
  "POST /v1/memory_stores",
  "Create a memory store",
  { id: "createMemoryStore", scopes: ADMIN, body: MemoryStoreCreate, answer: MemoryStore },
  ({ store, identity, body }) => createStore(store, body, identity),
);

memoryRoutes.add(
  "GET /v1/memory_stores",
  "List memory stores, newest first",
  { id: "listMemoryStores", scopes: BROWSE, query: strictQuery(LIST_PARAMS), answer: MemoryStorePage },
  ({ store, query }) => listResources(store, "memory_store", listFilter(query)),
);

memoryRoutes.add(
  "GET /v1/memory_stores/{id}",
  "Get a memory store",
  { id: "getMemoryStore", scopes: BROWSE, answer: MemoryStore },
  ({ store, params }) => getStore(store, params.id),
);

memoryRoutes.add(
  "POST /v1/memory_stores/{id}",
  "Update a memory store",
  { id: "updateMemoryStore", scopes: ADMIN, body: MemoryStoreUpdate, answer: MemoryStore },
  ({ store, identity, params, body }) => updateStore(store, params.id, body, identity),
);

memoryRoutes.add(
  "POST /v1/memory_stores/{id}/archive",
  "Archive a memory store, which then takes no new text and no new sessions",
  { id: "archiveMemoryStore", scopes: ADMIN, answer: MemoryStore },
  ({ store, identity, params }) => archiveResource(store, "memory_store", params.id, identity),
);

memoryRoutes.add(
  "DELETE /v1/memory_stores/{id}",
  "Delete a memory store, with its memories and their versions",
  { id: "deleteMemoryStore", scopes: ADMIN, answer: DeletedMemoryStore },
  async ({ store, params: { id } }) => {
    await deleteStore(store, id);
    return { type: "memory_store_deleted", id };
  },
);

const ReadQuery = strictQuery({ view: MemoryView.default("full") });
const WriteQuery = strictQuery({ view: MemoryView.default("basic") });

const MemoryListQuery = strictQuery({
  ...PAGE_PARAMS,
  path_prefix: PathPrefix.default("/"),
  depth: z.coerce.number().int().min(0).max(LIMITS.memoryPathSegments).default(0).describe("0 is any depth."),
  view: MemoryView.default("basic"),
});

memoryRoutes.add(
  "POST /v1/memory_stores/{id}/memories",
  "Create a memory",
  {
    id: "createMemory",
    scopes: orWorker(ADMIN, "memory_write"),
    query: WriteQuery,
    body: MemoryCreate,
    answer: Memory,
  },
  ({ store, caller, identity, params, query, body }) =>
    createMemory(store, params.id, { ...body, view: query.view }, identity, writerOf(caller)),
);

memoryRoutes.add(
  "GET /v1/memory_stores/{id}/memories",
  "List a store's memories by path",
  {
    id: "listMemories",
    scopes: orWorker(BROWSE, "memory_read"),
    query: MemoryListQuery,
    answer: MemoryPage,
    says: "A page of memories, and of the prefixes that stand for deeper ones.",
  },
  ({ store, params, query }) => listMemories(store, params.id, query),
);

memoryRoutes.add(
  "GET /v1/memory_stores/{id}/memories/{memory_id}",
  "Get a memory",
  {
    id: "getMemory",
    scopes: orWorker(BROWSE, "memory_read"),
    query: ReadQuery,
    answer: Memory,
  },
  ({ store, params: { id: storeId, memory_id: id }, query }) => getMemory(store, { storeId, id }, query.view),
);

memoryRoutes.add(
  "POST /v1/memory_stores/{id}/memories/{memory_id}",
  "Change a memory's content or path",
  {
    id: "updateMemory",
    scopes: orWorker(ADMIN, "memory_write"),
    query: WriteQuery,
    body: MemoryUpdate,
    answer: Memory,
  },
  ({ store, caller, identity, params: { id: storeId, memory_id: id }, query, body }) =>
    updateMemory(store, { storeId, id }, { ...body, view: query.view }, identity, writerOf(caller)),
);

memoryRoutes.add(
  "DELETE /v1/memory_stores/{id}/memories/{memory_id}",
  "Delete a memory, and keep its versions",
  {
    id: "deleteMemory",
    scopes: orWorker(ADMIN, "memory_write"),
    query: strictQuery({ expected_content_sha256: Sha256.optional() }),
    answer: DeletedMemory,
  },
  async ({ store, caller, params: { id: storeId, memory_id: id }, query }) => {
    await deleteMemory(store, { storeId, id }, query.expected_content_sha256, writerOf(caller));
    return { type: "memory_deleted", id };
  },
);

const VersionListQuery = strictQuery({
  ...PAGE_PARAMS,
  ...CREATED_AT_PARAMS,
  memory_id: Reference.optional(),
  operation: MemoryOperation.optional(),
  session_id: Reference.optional(),
  api_key_id: Reference.optional(),
  service_account_id: Reference.optional().describe("Belay has no service accounts, so this matches nothing."),
  view: MemoryView.default("basic"),
});

memoryRoutes.add(
  "GET /v1/memory_stores/{id}/memory_versions",
  "List the versions of a store's memories, newest first",
  { id: "listMemoryVersions", scopes: BROWSE, query: VersionListQuery, answer: MemoryVersionPage },
  ({ store, params, query }) => listVersions(store, params.id, { ...query, ...timeRange(query) }),
);

memoryRoutes.add(
  "GET /v1/memory_stores/{id}/memory_versions/{version_id}",
  "Get a version",
  {
    id: "getMemoryVersion",
    scopes: BROWSE,
    query: ReadQuery,
    answer: MemoryVersion,
  },
  ({ store, params: { id: storeId, version_id: id }, query }) => getVersion(store, { storeId, id }, query.view),
);

memoryRoutes.add(
  "POST /v1/memory_stores/{id}/memory_versions/{version_id}/redact",
  "Erase the content and the path of a past version",
  { id: "redactMemoryVersion", scopes: ADMIN, answer: MemoryVersion },
  ({ store, identity, params: { id: storeId, version_id: id } }) => redactVersion(store, { storeId, id }, identity),
);
