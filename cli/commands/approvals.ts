import { NotFoundError } from "@anthropic-ai/sdk";
import { showAge, showDuration } from "../../src/client/text.ts";
import type { Approval } from "../../src/wire/anthropic/schemas/approvals.ts";
import { confirm, inputOf } from "../client/approvals.ts";
import { type Answer, howToAnswer, showCall } from "../output/approval.ts";
import type { Context } from "./context.ts";

function describeWait({ requested_at, expires_at }: Approval): string {
  const asked = `Asked ${showAge(requested_at)} ago`;
  if (expires_at === null) return `${asked}.`;
  const secondsLeft = Math.max(Math.round((Date.parse(expires_at) - Date.now()) / 1000), 0);
  return `${asked}, and expires in ${showDuration(secondsLeft)}.`;
}

/** Each call is shown whole, so that nobody gets its id from a summary and approves what they have not seen. */
export async function listApprovals({ api, terminal }: Context): Promise<void> {
  let count = 0;
  for await (const approval of api.list<Approval>("/v1/belay/approvals")) {
    const input = await inputOf(api, approval).catch((error: unknown) => {
      // The list may trail the deletion of a session.
      if (!(error instanceof NotFoundError)) throw error;
    });
    if (input === undefined) continue;
    if (count++ > 0) terminal.line("");
    terminal.value({ ...approval, input });
    showCall(terminal, { ...approval, input });
    terminal.line(`${describeWait(approval)} ${howToAnswer(approval.session_id, approval.tool_use_id)}`, "dim", "  ");
  }
  if (count === 0) terminal.note("No call is waiting for approval.");
}

async function answerCall(context: Context, sessionId: string, callId: string, answer: Answer): Promise<void> {
  const { api, terminal } = context;
  terminal.value(await confirm(api, sessionId, callId, answer));
  terminal.line(`${answer.result === "allow" ? "Allowed" : "Denied"} ${callId}.`);
}

export function allow(context: Context, sessionId: string, callId: string): Promise<void> {
  return answerCall(context, sessionId, callId, { result: "allow" });
}

export function deny(
  context: Context,
  sessionId: string,
  callId: string,
  options: { message?: string },
): Promise<void> {
  return answerCall(context, sessionId, callId, { result: "deny", deny_message: options.message });
}
