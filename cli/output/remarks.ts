// What Belay itself did in a session, in plain words.

import type { OutboundRequest } from "../../src/protocol/egress.ts";
import type { SessionEvent } from "../../src/protocol/events.ts";

type EventOf<Type> = Extract<SessionEvent, { type: Type }>;

export function describeJump(event: EventOf<"belay.forked" | "belay.rewound">): string {
  return event.type === "belay.forked"
    ? `Forked from ${event.parent_session_id}, just after ${event.parent_event_id}.`
    : `Went back to just after ${event.to_event_id}.`;
}

/** Reads are passed over, since one install makes thousands. */
export function describeRequests(requests: OutboundRequest[]): string[] {
  return requests.flatMap(({ method, url, safe, refusal }) => {
    if (refusal !== null) return [`Blocked ${method} ${url}: ${refusal}`];
    return safe ? [] : [`Sent ${method} ${url}`];
  });
}

export function describeRecovery({ message }: EventOf<"belay.recovery">): string {
  // The server names the part of itself that restarted, which only its operator knows.
  const cause = message.startsWith("The session's object restarted") ? "Belay restarted." : message;
  return `${cause} The work goes on from where it was.`;
}

export function describeLoss({ message }: EventOf<"belay.sandbox_stopped">): string {
  return `${message ?? "The sandbox has stopped."} The next one starts from the saved files.`;
}
