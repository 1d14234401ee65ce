import { ApiError } from "../../protocol/errors.ts";
import type { Log } from "../log/log.ts";
import { messagePlace, parsePlace, placeOfEvent } from "../log/places.ts";
import type { Entry } from "../log/records.ts";
import { CURSOR_SUFFIX, project } from "./project.ts";

/** The next thing that a reader gets: the events of entry `seq`, less the first `skip`. */
export interface Position {
  seq: number;
  skip: number;
}

/** The cursor before a session's first event. */
const START = "start";

export function positionAfter(log: Log, cursor: string): Position {
  if (cursor === START) return { seq: 1, skip: 0 };
  const entry = entryOf(log, cursor);
  const index = entry ? project(log, entry).findIndex((item) => item.cursor === cursor) : -1;
  if (entry && index >= 0) return { seq: entry.seq, skip: index + 1 };
  throw new ApiError(400, `after: this is not the cursor of an event in this session, nor "${START}".`);
}

function entryOf(log: Log, cursor: string): Entry | null {
  const [id = "", suffix] = cursor.split(CURSOR_SUFFIX);
  const named = suffix ?? placeOfEvent(log.state.config.id, id) ?? "";
  const seq = parsePlace(named)?.seq;
  const entry = seq === undefined ? null : log.get(seq);
  if (entry?.record.type !== "model.started" || named !== messagePlace(entry.seq)) return entry;
  for (const reply of log.read({ from: entry.seq, types: ["model.finished", "model.failed"] })) {
    if (reply.thread === entry.thread) return reply;
  }
  return null;
}
