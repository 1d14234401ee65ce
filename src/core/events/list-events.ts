import { LIMITS } from "../../limits.ts";
import { noSuchPage } from "../../protocol/errors.ts";
import type { EventPage, EventQuery, SessionEvent } from "../../protocol/events.ts";
import { jsonBytes } from "../../protocol/fields.ts";
import type { Log } from "../log/log.ts";
import { parsePlace, place } from "../log/places.ts";
import type { Entry } from "../log/records.ts";
import { threadOf } from "../log/state.ts";
import type { Position } from "./cursors.ts";
import { audienceOf, isShownTo } from "./project-threads.ts";
import { project } from "./project.ts";

export interface Listing extends EventPage {
  /** The newest entry that the page shows. */
  newestSeq: number;
}

export function listEvents(log: Log, query: EventQuery): Listing {
  const listing: Listing = { data: [], next_page: null, newestSeq: 0 };
  let bytes = 0;
  for (const { event, position } of matches(log, query)) {
    bytes += jsonBytes(event);
    if (listing.data.length >= query.limit || (listing.data.length > 0 && bytes > LIMITS.pageBytes)) {
      return { ...listing, next_page: place(position.seq, position.skip) };
    }
    listing.data.push(event);
    listing.newestSeq = Math.max(listing.newestSeq, position.seq);
  }
  return listing;
}

function* matches(log: Log, query: EventQuery): Generator<{ event: SessionEvent; position: Position }> {
  const { since = -Infinity, until = Infinity, types } = query;
  const descending = query.order === "desc";
  const audience = audienceOf(log.state, query);
  const start = pageStart(query.page) ?? { seq: descending ? log.state.seq : 1, skip: 0 };
  for (const entry of log.read({ from: start.seq, descending })) {
    if (descending ? entry.at < since : entry.at > until) return;
    if (entry.at < since || entry.at > until || isListedLater(log, entry)) continue;
    const items = project(log, entry);
    for (const [skip, { event }] of (descending ? items.toReversed() : items).entries()) {
      if (entry.seq === start.seq && skip < start.skip) continue;
      if (!isShownTo(audience, entry, event)) continue;
      if (!types?.length || types.includes(event.type)) yield { event, position: { seq: entry.seq, skip } };
    }
  }
}

function pageStart(page: string | undefined): Position | null {
  if (page === undefined) return null;
  const parsed = parsePlace(page);
  if (!parsed) throw noSuchPage();
  return { seq: parsed.seq, skip: parsed.slot };
}

/** A list shows each message once: where it was read or dropped or, until then, where it arrived. */
function isListedLater(log: Log, { record, seq, thread }: Entry): boolean {
  return record.type === "message.received" && record.queued && !threadOf(log.state, thread).queue.includes(seq);
}
