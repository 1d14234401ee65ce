import type { VNode } from "preact";
import { useMemo, useRef, useState } from "preact/hooks";
import { showBytes } from "../../src/client/text.ts";
import { LIMITS } from "../../src/limits.ts";
import type { FileChange, WorkspaceEntry } from "../../src/sandbox/workspace/schemas.ts";
import { withParams } from "../client/api.ts";
import { useList } from "../client/query.ts";
import { download } from "../client/transfer.ts";
import { ActionButton } from "../ui/action.tsx";
import { Badge } from "../ui/badge.tsx";
import { Code, patchLines, Path, Revealed } from "../ui/code.tsx";
import { Icon } from "../ui/icon.tsx";
import { FilePanel } from "../ui/preview.tsx";
import { Empty } from "../ui/states.tsx";
import { Listed } from "../ui/table.tsx";

const PATCH_LINES = 60;
const TONES = { added: "good", modified: "plain", deleted: "bad" } as const;

function withoutPatch({ before, after, patch }: FileChange): string {
  const entry = after ?? before;
  if (entry?.type === "symlink") return `A link to ${entry.target}`;
  if (patch === null) return `Binary, or too large to compare (${showBytes(entry?.size ?? 0)}).`;
  return before && after ? `Mode ${before.mode.toString(8)} became ${after.mode.toString(8)}.` : "An empty file.";
}

function Change({ change, id }: { change: FileChange; id: string }): VNode {
  const lines = useMemo(() => patchLines(change.patch ?? ""), [change.patch]);
  return (
    <article class="panel">
      <header>
        <Path path={change.path} />
        <Badge tone={TONES[change.change]}>{change.change}</Badge>
      </header>
      {change.patch ? <Code id={id} lines={lines} fit={PATCH_LINES} /> : <p class="muted">{withoutPatch(change)}</p>}
    </article>
  );
}

export function Changes({ sessionId, from, to }: { sessionId: string; from: string | undefined; to: string }): VNode {
  const params = { from, to, limit: LIMITS.defaultPageItems };
  const query = useList<FileChange>(`/v1/belay/sessions/${sessionId}/diff`, params);
  return (
    <Listed query={query} empty={<Empty title="Nothing in /workspace changed here" />}>
      {(changes) =>
        changes.map((change) => <Change key={change.encoded_path} id={to + change.encoded_path} change={change} />)
      }
    </Listed>
  );
}

function Folder({ path, at, open }: { path: string; at?: string; open: (entry: WorkspaceEntry) => void }): VNode {
  const query = useList<WorkspaceEntry>(path, { at }, at === undefined);
  const row = (entry: WorkspaceEntry): VNode => (
    <button key={entry.encoded_name} class="bare entry" disabled={entry.type === "symlink"} onClick={() => open(entry)}>
      <Icon name={entry.type === "directory" ? "folder" : "file"} />
      <Revealed text={entry.target === null ? entry.name : `${entry.name} → ${entry.target}`} />
      <small class="muted">{entry.size !== null && showBytes(entry.size)}</small>
    </button>
  );
  return (
    <Listed query={query} empty="An empty folder.">
      {(entries) => entries.map(row)}
    </Listed>
  );
}

/** The workspace as of the event `at`, or else at its latest checkpoint. */
export function Files({ sessionId, at, revision }: { sessionId: string; at?: string; revision?: number }): VNode {
  const [trail, setTrail] = useState<WorkspaceEntry[]>([]);
  const panel = useRef<HTMLDivElement>(null);
  const path = `/v1/belay/sessions/${sessionId}/workspace/${trail.map((entry) => entry.encoded_name).join("/")}`;
  const { type = "directory", name = "workspace" } = trail.at(-1) ?? {};
  const goTo = (next: WorkspaceEntry[]): void => {
    // The button that was pressed is about to go, and would take the keyboard's place with it.
    panel.current?.focus();
    setTrail(next);
  };
  const heading = (
    <nav class="trail" aria-label="Path">
      {["workspace", ...trail.map((entry) => entry.name)].map((label, depth) => (
        <button class="bare" onClick={() => goTo(trail.slice(0, depth))}>
          /<Revealed text={label} />
        </button>
      ))}
    </nav>
  );
  return (
    <div ref={panel} class="workspace" tabIndex={-1}>
      {type === "file" ? (
        <FilePanel file={{ url: withParams(path, { at }), name, revision }} initial="source">
          {heading}
        </FilePanel>
      ) : (
        <article class="panel">
          <header>
            {heading}
            <ActionButton need="any" act={() => download(withParams(path, { at, format: "tar" }), `${name}.tar`)}>
              Download
            </ActionButton>
          </header>
          <Folder path={path} at={at} open={(entry) => goTo([...trail, entry])} />
        </article>
      )}
    </div>
  );
}
