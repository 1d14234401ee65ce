import { noSuchPage } from "../../protocol/errors.ts";
import type { Checkpoint, CheckpointPage, CheckpointQuery } from "../../protocol/workspace.ts";
import type { Log } from "../log/log.ts";
import { eventId, parsePlace, place } from "../log/places.ts";
import { Scan } from "../log/scan.ts";
import { timestamp } from "./session-view.ts";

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
