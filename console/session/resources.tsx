// The Files tab: what the agent made, what it was given, and its workspace as it is now.
import type { ComponentChildren, VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { showBytes } from "../../src/client/text.ts";
import type { FileMetadata, FileResource } from "../../src/features/files/schemas.ts";
import type { MemoryResource } from "../../src/features/memory/schemas.ts";
import type { RepositoryResource } from "../../src/features/repositories/schemas.ts";
import { LIMITS } from "../../src/limits.ts";
import { OUTPUTS_FOLDER, UPLOADS_FOLDER } from "../../src/sandbox/workspace/roots.ts";
import type { Session } from "../../src/wire/anthropic/schemas/sessions.ts";
import { can } from "../client/access.ts";
import { get, type Page, post, remove } from "../client/api.ts";
import { useList, useQuery } from "../client/query.ts";
import { hrefWith, routeParams } from "../client/route.ts";
import { useStore } from "../client/store.ts";
import { Path, Revealed } from "../ui/code.tsx";
import { Confirm, FormDialog, openDialog } from "../ui/dialog.tsx";
import { Facts } from "../ui/facts.tsx";
import { Input } from "../ui/field.tsx";
import { Icon, type IconName } from "../ui/icon.tsx";
import { FilePanel, storedFile } from "../ui/preview.tsx";
import { Empty, Loaded, Pending } from "../ui/states.tsx";
import { More } from "../ui/table.tsx";
import { Files } from "./files.tsx";

/** Stands in the address where a file's path would. */
const WORKSPACE = "workspace";

const ICONS = { file: "file", github_repository: "fork", memory_store: "memory" } as const;

const pathOf = ({ belay }: FileMetadata): string => `${OUTPUTS_FOLDER}/${belay.path}`;
const canChange = (session: Session): boolean => can("run") && session.archived_at === null;

function nameOf(resource: Session["resources"][number]): string {
  if (resource.type === "memory_store") return resource.name;
  if (resource.type === "github_repository") return resource.url.replace("https://", "");
  return resource.mount_path.replace(`${UPLOADS_FOLDER}/`, "");
}

function RemoveInput({ session, resource }: { session: Session; resource: FileResource | RepositoryResource }): VNode {
  const effect =
    resource.type === "file"
      ? "The file leaves the sandbox by the next turn, with any changes that the agent made to it."
      : "Its token is erased, and it is not cloned again. Files that were cloned stay.";
  const act = (): Promise<void> => remove(`/v1/sessions/${session.id}/resources/${resource.id}`);
  return <>{canChange(session) && <Confirm verb="Remove" what="this input" effect={effect} act={act} />}</>;
}

/** It shows the file as it was given, whatever the agent did to its copy. */
function InputFile({ session, resource }: { session: Session; resource: FileResource }): VNode {
  const { file_id: id, mount_path: path } = resource;
  const query = useQuery(id, async () =>
    can("read") ? (await get<Page<FileMetadata>>("/v1/files", { "ids[]": id })).data : [],
  );
  const [file] = query.data ?? [];
  const actions = <RemoveInput session={session} resource={resource} />;
  if (query.data === undefined) return <Pending query={query} />;
  if (file !== undefined) {
    return (
      <FilePanel file={storedFile(file)} actions={actions}>
        <Path path={path} />
      </FilePanel>
    );
  }
  return (
    <Details path={path} actions={actions}>
      {can("read") ? "The original of this file has been deleted." : "Your key cannot read uploaded files."}
    </Details>
  );
}

function Details(props: { path: string; actions?: ComponentChildren; children: ComponentChildren }): VNode {
  return (
    <article class="panel file-panel">
      <header>
        <Path path={props.path} />
        <div class="actions">{props.actions}</div>
      </header>
      <div class="details">{props.children}</div>
    </article>
  );
}

function Repository({ session, resource }: { session: Session; resource: RepositoryResource }): VNode {
  const { id, url, checkout, mount_path: path } = resource;
  const replaceToken = (
    <FormDialog
      title="Replace the repository's token"
      verb="Replace"
      submit={({ patch, text }) =>
        post(`/v1/sessions/${session.id}/resources/${id}`, patch({ authorization_token: text }))
      }
    >
      <Input
        label="Access token"
        hint="If the clone failed, the next message tries it again."
        name="authorization_token"
        type="password"
        required
      />
    </FormDialog>
  );
  const actions = canChange(session) && (
    <>
      <button onClick={() => openDialog(replaceToken)}>Replace token</button>
      <RemoveInput session={session} resource={resource} />
    </>
  );
  const start = checkout?.type === "commit" ? checkout.sha : (checkout?.name ?? "The default branch");
  return (
    <Details path={path} actions={actions}>
      <Facts
        facts={[
          ["Repository", url],
          ["Starts from", start],
        ]}
      />
    </Details>
  );
}

function Memory({ resource }: { resource: MemoryResource }): VNode {
  const { name, access, instructions, mount_path: path } = resource;
  const facts: [string, string][] = [
    ["Memory store", name],
    ["Access", access === "read_only" ? "Read only" : "Read and write"],
    ["Instructions", instructions ?? "None"],
  ];
  return (
    <Details path={path}>
      <Facts facts={facts} />
    </Details>
  );
}

function Chosen({ session, outputs, path }: { session: Session; outputs: FileMetadata[]; path: string }): VNode {
  if (path === WORKSPACE) return <Files sessionId={session.id} revision={Date.parse(session.updated_at)} />;
  const output = outputs.find((file) => pathOf(file) === path);
  if (output) {
    return (
      <FilePanel file={storedFile(output)}>
        <Path path={path} />
      </FilePanel>
    );
  }
  const resource = session.resources.find(({ mount_path }) => mount_path === path);
  if (resource === undefined) return <Empty title="This file is not in the list" />;
  if (resource.type === "file") return <InputFile session={session} resource={resource} />;
  return resource.type === "memory_store" ? <Memory resource={resource} /> : <Repository {...{ session, resource }} />;
}

function Browser({ session, outputs, more }: { session: Session; outputs?: FileMetadata[]; more?: () => void }): VNode {
  const { id, resources } = session;
  const first = outputs?.map(pathOf)[0] ?? resources[0]?.mount_path ?? WORKSPACE;
  const chosen = useStore(routeParams).file ?? first;
  const list = useRef<HTMLElement>(null);
  useEffect(() => {
    list.current?.querySelector("[aria-current=true]")?.scrollIntoView({ block: "nearest" });
  }, [chosen]);
  const entry = (path: string, icon: IconName, name: string, size?: number): VNode => (
    <a key={path} class="entry" href={hrefWith({ file: path }, "sessions", id, "files")} aria-current={path === chosen}>
      <Icon name={icon} />
      <Revealed text={name} />
      {size !== undefined && <small class="muted">{showBytes(size)}</small>}
    </a>
  );
  return (
    <div class="file-browser">
      <nav ref={list} class="scroller" aria-label="Files">
        <h2>Outputs</h2>
        {outputs?.map((file) => entry(pathOf(file), "file", file.belay.path ?? file.filename, file.size_bytes))}
        <More query={{ more }} />
        {outputs === undefined && <p class="muted">Your key cannot read outputs.</p>}
        {outputs?.length === 0 && <p class="muted">None yet. The agent puts them in {OUTPUTS_FOLDER}.</p>}
        <h2>Inputs</h2>
        {resources.map((resource) => entry(resource.mount_path, ICONS[resource.type], nameOf(resource)))}
        {resources.length === 0 && <p class="muted">None. Files that are attached to a message appear here.</p>}
        <h2>Sandbox</h2>
        {entry(WORKSPACE, "folder", "/workspace")}
      </nav>
      <section class="scroller" aria-label="The chosen file" tabIndex={0}>
        <Chosen key={chosen} session={session} outputs={outputs ?? []} path={chosen} />
      </section>
    </div>
  );
}

function WithOutputs({ session }: { session: Session }): VNode {
  const params = { scope_id: session.id, belay_only: "outputs", limit: LIMITS.pageItems };
  const query = useList<FileMetadata>("/v1/files", params, true);
  return <Loaded query={query}>{({ data }) => <Browser session={session} outputs={data} more={query.more} />}</Loaded>;
}

export function SessionFiles({ session }: { session: Session }): VNode {
  return can("read") ? <WithOutputs session={session} /> : <Browser session={session} />;
}

/** For the tab, so that a reader of the conversation sees that there is something to fetch. */
export function OutputCount({ session }: { session: Session }): VNode | null {
  const params = { scope_id: session.id, belay_only: "outputs", limit: LIMITS.defaultPageItems };
  const { data } = useQuery(session.id, async () => (can("read") ? get<Page<unknown>>("/v1/files", params) : null), {
    revision: Date.parse(session.updated_at),
  });
  if (!data?.data.length) return null;
  return (
    <span class="badge good" title="Outputs">
      {data.data.length}
      {data.next_page !== null && "+"}
    </span>
  );
}
