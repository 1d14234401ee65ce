// A rewind deletes nothing, so a log is a tree. The lineage of an entry is the path that leads to it.

import type { LogRange } from "../ports/log-store.ts";
import type { Workspace } from "../ports/workspace.ts";
import { foldWorkspace, WORKSPACE_RECORDS } from "./fold-sandbox.ts";
import type { Log } from "./log.ts";
import type { Entry } from "./records.ts";
import { EMPTY_WORKSPACE } from "./state.ts";

interface Span {
  from: number;
  to: number;
}

/** The entries in the lineage of the entry `to`, from the seq `from` on, oldest first. */
export function* lineage(
  log: Log,
  { types, thread, ...span }: Span & Pick<LogRange, "types" | "thread">,
): Generator<Entry> {
  for (const unbroken of spansOf(log, span)) yield* log.read({ ...unbroken, types, thread });
}

function spansOf(log: Log, { from, to }: Span): Span[] {
  const spans: Span[] = [];
  for (let end = to; end >= from;) {
    const range = { from: end, to: from, descending: true, types: ["session.rewound"] } as const;
    const [rewind] = log.state.rewoundSeq < from ? [] : log.read(range);
    spans.unshift({ from: rewind?.seq ?? from, to: end });
    end = rewind?.record.type === "session.rewound" ? rewind.record.to.seq : 0;
  }
  return spans;
}

/** Each state that the files went through in the lineage of the entry `to`, oldest first. */
export function* workspacesUpTo(log: Log, to: number): Generator<{ workspace: Workspace; at: number }> {
  let workspace = EMPTY_WORKSPACE;
  for (const entry of lineage(log, { from: 1, to, types: WORKSPACE_RECORDS })) {
    workspace = foldWorkspace(workspace, entry);
    yield { workspace, at: entry.at };
  }
}

/** The files just after the entry `seq`. */
export function workspaceAt(log: Log, seq: number): Workspace {
  return workspacesUpTo(log, seq).reduce((_, { workspace }) => workspace, EMPTY_WORKSPACE);
}
