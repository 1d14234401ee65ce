import type { Log } from "./log.ts";
import { parsePlace, SLOT } from "./places.ts";
import { callsIn, type Entry, type LoggedCall, PRIMARY_THREAD } from "./records.ts";

/** Finds calls by Belay's id. Those of one reply cost one read. */
export function loggedCalls(log: Log): (id: string) => LoggedCall {
  let reply: Entry | null = null;
  return (id) => {
    const { seq, slot } = parsePlace(id) ?? { seq: 0, slot: 0 };
    if (reply?.seq !== seq) reply = log.get(seq);
    const call = reply?.record.type === "model.finished" ? callsIn(reply.record)[slot - SLOT.firstCall] : undefined;
    if (!call) throw new Error(`The log has no call ${id}.`);
    return call;
  };
}

/** The thread that made a call. An id that names none is the primary thread's to refuse. */
export function callerOf(log: Log, id: string): number {
  return log.get(parsePlace(id)?.seq ?? 0)?.thread ?? PRIMARY_THREAD;
}
