import type { VNode } from "preact";
import { showBytes } from "../../src/client/text.ts";
import type { Memory, MemoryStore } from "../../src/features/memory/schemas.ts";
import { post, remove } from "../client/api.ts";
import { useList, useResource } from "../client/query.ts";
import { go, routeParams, setRouteParams } from "../client/route.ts";
import { useStore } from "../client/store.ts";
import { Can } from "../ui/action.tsx";
import { Badge } from "../ui/badge.tsx";
import { Revealed } from "../ui/code.tsx";
import { Dependents } from "../ui/dependents.tsx";
import { Confirm, FormDialog, openDialog } from "../ui/dialog.tsx";
import { EditDialog } from "../ui/edit.tsx";
import { Input } from "../ui/field.tsx";
import { metadataFrom, MetadataRows } from "../ui/fields.tsx";
import { Segments } from "../ui/filter.tsx";
import { Page } from "../ui/page.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { type Column, Named, RowLink, Table } from "../ui/table.tsx";
import { Time } from "../ui/time.tsx";
import type { Values } from "../ui/values.ts";
import { Changes, MemoryPage, NewMemory, STORES } from "./memory.tsx";

function Fields({ store }: { store?: MemoryStore }): VNode {
  return (
    <>
      <Input
        label="Name"
        hint="It also names the store's folder in the sandbox."
        name="name"
        required
        initial={store?.name}
      />
      <Input
        label="Description"
        hint="The agent reads this to learn what belongs here."
        name="description"
        rows={3}
        initial={store?.description}
      />
      <MetadataRows of={store} />
    </>
  );
}

function changes(values: Values, store?: MemoryStore): object {
  const { patch, text, exact } = values;
  return patch({ name: text, description: (name) => exact(name) ?? "", metadata: () => metadataFrom(values, store) });
}

async function create(values: Values): Promise<void> {
  go("memory", (await post<MemoryStore>(STORES, changes(values))).id);
}

const COLUMNS: Column<MemoryStore>[] = [
  {
    title: "Store",
    cell: ({ id, name, archived_at }) => (
      <Named id={id}>
        <RowLink to={["memory", id]}>{name}</RowLink> {archived_at !== null && <Badge>Archived</Badge>}
      </Named>
    ),
  },
  { title: "Description", cell: ({ description }) => description },
  { title: "Created", kind: "minor", cell: (store) => <Time at={store.created_at} /> },
];

function MemoryStoresPage(): VNode {
  const form = (
    <FormDialog title="New memory store" verb="Create" submit={create}>
      <Fields />
    </FormDialog>
  );
  const none = (
    <Empty title="No memory stores yet">
      <p>A session that is given a store sees it as a folder, and what it writes there is kept for the next.</p>
    </Empty>
  );
  return (
    <Page
      title="Memory"
      about="Notes that outlast a session, with every change on record."
      create={{ need: "admin", label: "New store", form }}
    >
      <Table query={useList<MemoryStore>(STORES, { include_archived: "true" })} columns={COLUMNS} empty={none} />
    </Page>
  );
}

const MEMORY_COLUMNS: Column<Memory>[] = [
  {
    title: "Path",
    cell: ({ id, memory_store_id, path }) => (
      <RowLink to={["memory", memory_store_id, id]}>
        <Revealed text={path} />
      </RowLink>
    ),
  },
  { title: "Changed", cell: (memory) => <Time at={memory.updated_at} /> },
  { title: "Size", kind: "number", cell: (memory) => showBytes(memory.content_size_bytes) },
];

function Memories({ storeId }: { storeId: string }): VNode {
  const query = useList<Memory>(`${STORES}/${storeId}/memories`, {}, true);
  return <Table query={query} columns={MEMORY_COLUMNS} empty="It holds nothing yet." />;
}

function StoreButtons({ id, name, archived_at }: MemoryStore): VNode {
  const path = `${STORES}/${id}`;
  const form = (
    <EditDialog<MemoryStore> title={`Edit ${name}`} path={path} changes={changes}>
      {(store) => (
        <>
          <Fields store={store} />
          <Dependents of={id} effect="These use it. If you rename it, new sessions find it in another folder:" />
        </>
      )}
    </EditDialog>
  );
  return (
    <Can need="admin">
      <Confirm
        verb="Delete"
        what={name}
        effect="Its memories and all their versions are erased, for good."
        act={() => remove(path).then(() => go("memory"))}
      >
        <Dependents of={id} />
      </Confirm>
      {archived_at === null && (
        <>
          <Confirm
            verb="Archive"
            what={name}
            effect="It can still be read, but takes no new text and no new sessions, for good."
            act={() => post(`${path}/archive`)}
          >
            <Dependents of={id} />
          </Confirm>
          <button onClick={() => openDialog(form)}>Edit</button>
          <button class="primary" onClick={() => openDialog(<NewMemory storeId={id} />)}>
            New memory
          </button>
        </>
      )}
    </Can>
  );
}

const VIEWS = { "": "Memories", changes: "Changes" };

function MemoryStorePage({ id }: { id: string }): VNode {
  const query = useResource<MemoryStore>(`${STORES}/${id}`);
  const view = useStore(routeParams).view === "changes" ? "changes" : "";
  const store = query.data;
  return (
    <Page
      title={store?.name ?? "Memory store"}
      about={store?.description}
      actions={store && <StoreButtons {...store} />}
    >
      <Loaded query={query}>
        {({ archived_at }) => (
          <>
            <div class="toolbar">
              <Segments label="View" options={VIEWS} value={view} onChange={(next) => setRouteParams({ view: next })} />
              {archived_at !== null && <Badge>Archived</Badge>}
            </div>
            {view === "changes" ? <Changes storeId={id} /> : <Memories storeId={id} />}
          </>
        )}
      </Loaded>
    </Page>
  );
}

export function memoryPageAt([storeId, id]: string[]): VNode {
  if (storeId === undefined) return <MemoryStoresPage />;
  return id === undefined ? <MemoryStorePage id={storeId} /> : <MemoryPage key={id} storeId={storeId} id={id} />;
}
