import { noSuchPage } from "../../core/errors.ts";
import { eventId, parsePlace, place } from "../../core/ids.ts";
import { timestamp } from "../../core/json.ts";
import { foldWorkspace, WORKSPACE_FOLD } from "../../core/log/fold-sandbox.ts";
import type { Log } from "../../core/log/log.ts";
import { Scan, workspaceAt } from "../../core/log/read.ts";
import { typesOf } from "../../core/log/records.ts";
import { LIMITS } from "../../limits.ts";
import type { Services } from "../../runtime/parts.ts";
import type {
  ChangedFiles,
  ChangedFilesPage,
  ChangesQuery,
  Checkpoint,
  CheckpointPage,
  CheckpointQuery,
} from "../../sandbox/workspace/schemas.ts";

/** Those that a rewind stepped back over are listed too, as their events are. */
export function listCheckpoints(log: Log, { order, limit, page }: CheckpointQuery): CheckpointPage {
  const descending = order === "desc";
  const first = descending ? log.state.seq : 1;
  const from = page === undefined ? first : parsePlace(page)?.seq;
  if (from === undefined) throw noSuchPage();
  const data: Checkpoint[] = [];
  const scan = new Scan(log, {
    from: Math.min(from, descending ? first : Infinity),
    descending,
    types: ["checkpoint.saved"],
  });
  for (const { seq, at, record } of scan) {
    if (record.type !== "checkpoint.saved") continue;
    if (data.length === limit) return { data, next_page: place(seq) };
    data.push({
      id: record.id,
      event_id: eventId(log.state.config.id, place(seq)),
      created_at: timestamp(at),
      size_bytes: record.layer.size,
      source: record.source,
    });
  }
  return { data, next_page: scan.next === null ? null : place(scan.next) };
}

/** The events at which files in /workspace changed, oldest first, with the paths. */
export async function listChanges(
  { log, workspace }: Services,
  { contains, limit, page }: ChangesQuery,
): Promise<ChangedFilesPage> {
  const from = page === undefined ? 1 : parsePlace(page)?.seq;
  if (from === undefined) throw noSuchPage();
  const scan = new Scan(log, { from, types: typesOf(WORKSPACE_FOLD) });
  // Read to the end before anything is awaited, since the log may be written meanwhile.
  const entries = [...scan];
  const data: ChangedFiles[] = [];
  let after = workspaceAt(log, from - 1);
  let compared = 0;
  for (const [index, entry] of entries.entries()) {
    if (index === limit || compared >= LIMITS.diffPageEntries) return { data, next_page: place(entry.seq) };
    const before = after;
    after = foldWorkspace(before, entry);
    if (after.layers === before.layers) continue;
    const found = await workspace.changedPaths(before.layers, after.layers, contains);
    compared += found.compared;
    if (found.paths.length === 0 && !found.hasMore) continue;
    data.push({
      event_id: eventId(log.state.config.id, place(entry.seq)),
      paths: found.paths,
      has_more: found.hasMore,
    });
  }
  return { data, next_page: scan.next === null ? null : place(scan.next) };
}
