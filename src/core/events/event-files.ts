import { LIMITS } from "../../limits.ts";
import type { SessionEvent } from "../../protocol/events.ts";
import type { Log } from "../log/log.ts";
import { filesIn, isFileSource } from "../log/logged-files.ts";
import { parsePlace, placeOfEvent } from "../log/places.ts";
import type { Entry } from "../log/records.ts";
import { standIn } from "../log/spliced-json.ts";

/**
 * An event of `entry`, with a stand-in for each of its files, so that a reader costs the same however large they are.
 * It is `event` itself if they are no larger than the piece in which they would be read.
 */
export function withStandIns(log: Log, entry: Entry, event: SessionEvent): SessionEvent {
  if (!("content" in event) || !event.content) return event;
  const blocks: readonly { type: string; source?: unknown }[] = event.content;
  const bytes = blocks.reduce((sum, { source }) => sum + (isFileSource(source) ? source.data.length : 0), 0);
  if (bytes <= LIMITS.filePieceBytes) return event;
  // A queued message is shown where it was read, under the id of the entry that holds it.
  const { seq = 0 } = parsePlace(placeOfEvent(log.state.config.id, event.id) ?? "") ?? {};
  const record = (seq === entry.seq ? entry : log.get(seq))?.record;
  if (!record || !("content" in record)) return event;
  const standIns = filesIn({ seq, record }).map(standIn);
  const content = blocks.map((block) =>
    isFileSource(block.source) ? { ...block, source: { ...block.source, data: standIns.shift() } } : block,
  );
  return { ...event, content } as SessionEvent;
}
