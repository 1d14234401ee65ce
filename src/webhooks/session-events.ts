import { timestamp } from "../core/events/session-view.ts";
import type { Log } from "../core/log/log.ts";
import { callerOf } from "../core/log/logged-calls.ts";
import { eventId, place, SLOT, threadId } from "../core/log/places.ts";
import { type Entry, PRIMARY_THREAD, type Stop } from "../core/log/records.ts";
import { TENANT, type WebhookEvent } from "../protocol/webhooks.ts";

const CAUSES = {
  end_turn: null,
  requires_action: "session.requires_action",
  budget_reached: "session.budget_reached",
  retries_exhausted: "belay.session_failed",
  refusal: "belay.session_failed",
} as const satisfies Record<Stop, string | null>;

/** What an entry tells webhooks. An event's id is a place in the log, so no crash can give it a second one. */
export function sessionEvents(log: Log, { record, seq, at, thread }: Entry): WebhookEvent[] {
  if (record.type !== "turn.idle") return [];
  const { id } = log.state.config;
  const isPrimary = thread === PRIMARY_THREAD;
  // A subagent tells of its own calls at once, while others may work on for hours. The session then lists them again.
  const tellsCause =
    record.stop === "requires_action" ? record.waitingCalls.some((call) => callerOf(log, call) === thread) : isPrimary;
  const types = [isPrimary ? ("session.status_idled" as const) : null, tellsCause ? CAUSES[record.stop] : null];

  const about = {
    id,
    session_id: id,
    ...(!isPrimary && { session_thread_id: threadId(id, thread) }),
    ...TENANT,
    belay: { event_id: eventId(id, place(seq, isPrimary ? 0 : SLOT.thread)), stop_reason: record.stop },
  };
  return types.flatMap((type, slot): WebhookEvent[] => {
    const ownId = eventId(id, place(seq, slot)).replace("sevt_", "whe_");
    return type ? [{ type: "event", id: ownId, created_at: timestamp(at), data: { type, ...about } }] : [];
  });
}
