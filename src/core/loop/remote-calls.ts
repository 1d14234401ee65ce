// Tools that the harness carries out itself, outside the sandbox.

import type { ResultBlock } from "../../protocol/content.ts";
import { loggedCalls } from "../log/logged-calls.ts";
import type { OpenCall } from "../log/state.ts";
import { resultOf } from "./notices.ts";
import type { RemoteOutcome, StepContext } from "./steps.ts";

export type { RemoteTool } from "./steps.ts";

export function answer(text: string, isError = false): RemoteOutcome {
  const content: ResultBlock[] = [{ type: "text", text: text.toWellFormed() }];
  return { content, isError };
}

/** The intent is durable first, so that after a kill `decide` knows that the call may have been made. */
export async function sendCall(step: StepContext, call: OpenCall): Promise<void> {
  const { log, thread, signal } = step;
  const logged = loggedCalls(log)(call.id);
  const tool = step.remoteTools[logged.via ?? ""];
  if (!tool)
    return void log.append([resultOf(call, answer("Not run: this server no longer has the tool.", true))], thread);
  if (!call.sent) log.append([{ type: "call.sent", call: call.id }], thread);
  await log.sync();
  if (signal.aborted) return;
  using lease = step.media.lease();
  const outcome = await tool({ ...logged, callId: call.id, isRepeat: call.sent, lease }, step);
  // The halt closes a call that it cut short, and says why.
  if (!(signal.aborted && outcome.isError)) log.append([resultOf(call, outcome)], thread);
}
