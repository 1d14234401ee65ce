import type { Decider } from "../../protocol/approvals.ts";
import { ApiError } from "../../protocol/errors.ts";
import type { ToolConfirmationInput } from "../../protocol/inputs.ts";
import type { Log } from "../log/log.ts";
import { callerOf } from "../log/logged-calls.ts";
import { parsePlace, placeOfEvent } from "../log/places.ts";
import { threadOf } from "../log/state.ts";
import { approvalDeadline, awaitingApproval } from "../policy/approvals.ts";

export interface Sender {
  by: Decider | null;
  now: number;
}

/** Returns the seq of the decision. */
export function acceptConfirmation(log: Log, input: ToolConfirmationInput, { by, now }: Sender, field: string): number {
  const { config } = log.state;
  const call = placeOfEvent(config.id, input.tool_use_id) ?? "";
  const allowed = input.result === "allow";
  const refuse = (problem: string): ApiError => new ApiError(400, `${field}.tool_use_id: ${problem}.`);

  const thread = callerOf(log, call);
  const waiting = awaitingApproval(threadOf(log.state, thread)).find(({ id }) => id === call);
  if (waiting && approvalDeadline(config, waiting) <= now) throw refuse("the time to approve this call is up");
  if (waiting)
    return log.append([{ type: "call.decided", call, allowed, message: input.deny_message ?? null, by }], thread);

  const from = (parsePlace(call)?.seq ?? log.state.seq) + 1;
  // Every call is closed before its thread's next reply.
  for (const { seq, record } of log.read({ from, thread, types: ["call.decided", "model.finished"] })) {
    if (record.type !== "call.decided") break;
    if (record.call !== call) continue;
    // A client that lost our answer sends the same decision again.
    if (record.allowed === allowed) return seq;
    throw refuse(`this call was already ${record.allowed ? "allowed" : "denied"}`);
  }
  throw refuse("no call with this id is waiting for approval");
}
