import { LIMITS } from "../../limits.ts";
import type { Approval } from "../../protocol/approvals.ts";
import { jsonBytes } from "../../protocol/fields.ts";
import type { Log } from "../log/log.ts";
import { loggedCalls } from "../log/logged-calls.ts";
import { eventId } from "../log/places.ts";
import { approvalDeadline, awaitingApproval } from "../policy/approvals.ts";
import { timestamp } from "./session-view.ts";

export function approvalsView(log: Log): Approval[] {
  const { config, threads, archivedAt } = log.state;
  if (archivedAt !== null) return [];
  const callOf = loggedCalls(log);
  return threads.flatMap(awaitingApproval).map((call) => {
    const { name, input, permission } = callOf(call.id);
    const deadline = approvalDeadline(config, call);
    return {
      session_id: config.id,
      tool_use_id: eventId(config.id, call.id),
      name,
      input: jsonBytes(input) > LIMITS.listedInputBytes ? null : input,
      reason: permission?.reason ?? null,
      requested_at: timestamp(call.madeAt),
      expires_at: deadline === Infinity ? null : timestamp(deadline),
    };
  });
}
