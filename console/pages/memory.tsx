import type { VNode } from "preact";
import type { Memory, MemoryActor, MemoryStore, MemoryVersion } from "../../src/features/memory/schemas.ts";
import { can } from "../client/access.ts";
import { get, nullIfGone, post, remove, withParams } from "../client/api.ts";
import { useList, useQuery, useResource } from "../client/query.ts";
import { go, href } from "../client/route.ts";
import { Can } from "../ui/action.tsx";
import { Badge } from "../ui/badge.tsx";
import { Code, editLines, fileLines, Revealed } from "../ui/code.tsx";
import { Confirm, FormDialog, openDialog, ViewDialog } from "../ui/dialog.tsx";
import { EditDialog } from "../ui/edit.tsx";
import { Facts } from "../ui/facts.tsx";
import { Input } from "../ui/field.tsx";
import { Page } from "../ui/page.tsx";
import { Loaded } from "../ui/states.tsx";
import { buttonsColumn, type Column, Table } from "../ui/table.tsx";
import { Time } from "../ui/time.tsx";
import type { Values } from "../ui/values.ts";

export const STORES = "/v1/memory_stores";

const OPERATIONS = { created: "Created", modified: "Changed", deleted: "Deleted" };

const pathOf = ({ memory_store_id, id }: Memory): string => `${STORES}/${memory_store_id}/memories/${id}`;
const versionPathOf = ({ memory_store_id, id }: MemoryVersion): string =>
  `${STORES}/${memory_store_id}/memory_versions/${id}`;

/** A session may write the memory at any moment, and its text must not be lost unseen. */
function unchangedSince({ content_sha256 }: Memory): object {
  return { precondition: { type: "content_sha256", content_sha256 } };
}

function Fields({ memory }: { memory?: Memory }): VNode {
  return (
    <>
      <Input label="Path" name="path" required placeholder="/notes/release.md" initial={memory?.path} />
      <Input label="Text" name="content" class="memory-text" rows={12} initial={memory?.content} />
    </>
  );
}

function changes({ patch, text, exact }: Values): object {
  return patch({ path: (name) => text(name)?.replace(/^\/?/, "/"), content: (name) => exact(name) ?? "" });
}

export function NewMemory({ storeId }: { storeId: string }): VNode {
  return (
    <FormDialog
      title="New memory"
      verb="Create"
      submit={(values) => post(`${STORES}/${storeId}/memories`, changes(values))}
    >
      <Fields />
    </FormDialog>
  );
}

function Author(actor: MemoryActor): VNode {
  if (actor.type === "session_actor") return <a href={href("sessions", actor.session_id)}>A session</a>;
  return actor.api_key_id === "admin" ? <>The server's key</> : <code>{actor.api_key_id}</code>;
}

const VERSION_COLUMNS: Column<MemoryVersion>[] = [
  {
    title: "Path",
    cell: ({ memory_store_id, memory_id, path }) => (
      <a href={href("memory", memory_store_id, memory_id)}>{path === null ? "Redacted" : <Revealed text={path} />}</a>
    ),
  },
  { title: "Change", cell: ({ operation }) => OPERATIONS[operation] },
  { title: "By", cell: ({ created_by }) => <Author {...created_by} /> },
  { title: "When", cell: (version) => <Time at={version.created_at} /> },
];

/** The versions of all a store's memories, which is also the way to those that were deleted. */
export function Changes({ storeId }: { storeId: string }): VNode {
  const query = useList<MemoryVersion>(`${STORES}/${storeId}/memory_versions`, {}, true);
  return <Table query={query} columns={VERSION_COLUMNS} empty="Nothing has been written yet." />;
}

interface Subject {
  store: MemoryStore;
  /** Null once it is deleted. */
  memory: Memory | null;
}

function VersionText({ version }: { version: MemoryVersion }): VNode {
  const query = useResource<MemoryVersion>(versionPathOf(version));
  return (
    <ViewDialog title="An earlier version">
      <Loaded query={query}>{({ content }) => <Code id={version.id} lines={fileLines(content ?? "")} />}</Loaded>
    </ViewDialog>
  );
}

function Restore({ version, store, memory }: Subject & { version: MemoryVersion }): VNode {
  const load = (): Promise<MemoryVersion> => get(versionPathOf(version));
  const query = useQuery(version.id, load);
  const restore = async (): Promise<void> => {
    const { path, content } = await load();
    if (memory) await post(pathOf(memory), { content, ...unchangedSince(memory) });
    else go("memory", store.id, (await post<Memory>(`${STORES}/${store.id}/memories`, { path, content })).id);
  };
  return (
    <FormDialog title="Restore this version?" verb="Restore" submit={restore}>
      <Loaded query={query}>
        {({ content }) => <Code id={version.id} lines={editLines(memory?.content ?? "", content ?? "")} />}
      </Loaded>
    </FormDialog>
  );
}

function VersionButtons(props: Subject & { version: MemoryVersion }): VNode | null {
  const { version, store, memory } = props;
  if (version.id === memory?.memory_version_id) return <Badge tone="good">Current</Badge>;
  if (version.redacted_at !== null) return null;
  const hasText = version.operation !== "deleted";
  return (
    <>
      {hasText && <button onClick={() => openDialog(<VersionText version={version} />)}>View</button>}
      <Can need="admin">
        {hasText && store.archived_at === null && (
          <button onClick={() => openDialog(<Restore {...props} />)}>Restore</button>
        )}
        <Confirm
          verb="Redact"
          what="this version"
          effect="Its text and its path are erased, for good. Who wrote it, and when, stays on record."
          act={() => post(`${versionPathOf(version)}/redact`)}
        />
      </Can>
    </>
  );
}

function Details({ id, store, memory }: Subject & { id: string }): VNode {
  const versions = useList<MemoryVersion>(`${STORES}/${store.id}/memory_versions`, { memory_id: id }, true);
  const buttons = buttonsColumn<MemoryVersion>((version) => <VersionButtons {...{ version, store, memory }} />);
  return (
    <>
      <Facts facts={[["Store", <a href={href("memory", store.id)}>{store.name}</a>]]} />
      <section class="group panel" aria-label="Text">
        {memory?.content ? (
          <Code id={id} lines={fileLines(memory.content)} fit={40} />
        ) : (
          <p class="muted">{memory ? "It is empty." : "It has been deleted."}</p>
        )}
      </section>
      <section class="group">
        <h2>Versions</h2>
        <Table query={versions} columns={[...VERSION_COLUMNS, buttons]} empty="None is on record." />
      </section>
    </>
  );
}

function MemoryButtons({ store, memory }: Subject): VNode | null {
  if (memory === null || !can("admin")) return null;
  const path = pathOf(memory);
  const form = (
    <EditDialog<Memory> title="Edit the memory" path={path} changes={changes} guard={unchangedSince}>
      {(fresh) => <Fields memory={fresh} />}
    </EditDialog>
  );
  return (
    <>
      <Confirm
        verb="Delete"
        what={memory.path}
        effect="Sessions stop seeing it. Its versions stay on record, and can be restored or redacted."
        act={() => remove(withParams(path, { expected_content_sha256: memory.content_sha256 }))}
      />
      {store.archived_at === null && <button onClick={() => openDialog(form)}>Edit</button>}
    </>
  );
}

async function loadSubject(storeId: string, id: string): Promise<Subject> {
  const [store, memory] = await Promise.all([
    get<MemoryStore>(`${STORES}/${storeId}`),
    get<Memory>(`${STORES}/${storeId}/memories/${id}`).catch(nullIfGone),
  ]);
  return { store, memory };
}

export function MemoryPage({ storeId, id }: { storeId: string; id: string }): VNode {
  const query = useQuery(id, () => loadSubject(storeId, id), { polls: true });
  return (
    <Page title={query.data?.memory?.path ?? "Memory"} actions={query.data && <MemoryButtons {...query.data} />}>
      <Loaded query={query}>{(subject) => <Details id={id} {...subject} />}</Loaded>
    </Page>
  );
}
