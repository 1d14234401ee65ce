import type { ErrorKind } from "../../protocol/events.ts";
import type { ThreadContext } from "../context/thread-context.ts";
import type { LogRecord } from "../log/records.ts";
import { NO_USAGE, threadOf } from "../log/state.ts";
import { type Failure, judgeFailure } from "../policy/retry.ts";
import type { ModelFailure, ModelReply, ModelRequest } from "../ports/model.ts";
import { routeCall } from "./route-call.ts";
import type { StepContext } from "./steps.ts";

const ERROR_KINDS: Record<ModelFailure["kind"], ErrorKind> = {
  rate_limited: "model_rate_limited_error",
  overloaded: "model_overloaded_error",
  billing: "billing_error",
  context_overflow: "model_request_failed_error",
  request_failed: "model_request_failed_error",
};

export async function callModel(step: StepContext, context: ThreadContext): Promise<void> {
  const { log, model, thread, signal } = step;
  // The attempt is on record before the request is built, so that one which kills the object still counts.
  const start = log.append([{ type: "model.started" }], thread);
  await log.sync();
  const request = context.request();
  const outcome = await model.call(request, { signal, onText: (text) => step.preview(start, text) });

  const failed = { type: "model.failed", start, usage: outcome.usage ?? NO_USAGE } as const;
  if (signal.aborted) log.append([{ ...failed, cause: "interrupt" }], thread);
  else if (outcome.type === "reply") log.append([replyRecord(outcome, request, start)], thread);
  else {
    const failure = failureRecord(step, { ...outcome, kind: ERROR_KINDS[outcome.kind] });
    log.append([{ ...failed, cause: "error" }, failure], thread);
  }
}

export function failureRecord({ log, clock, thread }: StepContext, failure: Failure): LogRecord {
  return judgeFailure(failure, threadOf(log.state, thread).failures, { now: clock.now(), random: clock.random() });
}

function replyRecord({ parts, stop, usage }: ModelReply, request: ModelRequest, start: number): LogRecord {
  const routed = parts.map((part, index) => {
    const cutOff = stop === "length" && index === parts.length - 1;
    return part.type === "call" ? routeCall(part, request.tools, cutOff) : part;
  });
  return { type: "model.finished", start, model: request.model, parts: routed, stop, usage };
}
