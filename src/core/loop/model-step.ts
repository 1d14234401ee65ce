import type { ErrorKind } from "../../protocol/events.ts";
import { mostPromptTokens } from "../context/prompt-size.ts";
import type { ThreadContext } from "../context/thread-context.ts";
import type { LoggedCall, LogRecord } from "../log/records.ts";
import { NO_USAGE, threadOf, tokensOf } from "../log/state.ts";
import { isMetered, reserve, settle } from "../policy/budget.ts";
import { type Failure, judgeFailure } from "../policy/retry.ts";
import type { ModelFailure, ModelReply, TextPart } from "../ports/model.ts";
import { PieceRedactor } from "../secrets/redactor.ts";
import { permitCall } from "./permit-call.ts";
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
  const terms = await model.terms(log.state.config.agent.model.id);
  if (signal.aborted) return;
  const request = context.request();
  const { measuredTokens } = threadOf(log.state, thread);
  const plan = isMetered(log.state.config)
    ? reserve(log.state, terms, mostPromptTokens(request, measuredTokens))
    : null;
  if (plan && "limit" in plan) return void log.append([plan], thread);

  const reserved = plan?.charge ?? null;
  const start = log.append([{ type: "model.started", reserved }], thread);
  await log.sync();
  const capped = plan ? { ...request, outputTokens: plan.outputTokens } : request;
  const pieces = new PieceRedactor(step.secrets.redactor);
  const show = (text: string): void => (text === "" ? undefined : step.preview(start, text));
  const outcome = await model.call(capped, { signal, onText: (text) => show(pieces.add(text)) });
  if (outcome.type === "reply") show(pieces.end());
  const parts = outcome.type === "reply" ? await judgedParts(step, outcome) : [];

  const usage = outcome.usage ?? NO_USAGE;
  const isAccounted = outcome.type === "reply" ? tokensOf(usage) > 0 : !outcome.mayHaveCost;
  const ending = { start, ...settle(usage, terms, isAccounted ? null : reserved) };
  if (signal.aborted) log.append([{ type: "model.failed", ...ending, cause: "interrupt" }], thread);
  else if (outcome.type === "reply") {
    log.append([{ type: "model.finished", ...ending, model: request.model, parts, stop: outcome.stop }], thread);
  } else {
    const failure = failureRecord(step, { ...outcome, kind: ERROR_KINDS[outcome.kind] });
    log.append([{ type: "model.failed", ...ending, cause: "error" }, failure], thread);
  }
}

export function failureRecord({ log, clock, thread }: StepContext, failure: Failure): LogRecord {
  return judgeFailure(failure, threadOf(log.state, thread).failures, { now: clock.now(), random: clock.random() });
}

function judgedParts({ log, judge }: StepContext, { parts, stop }: ModelReply): Promise<(TextPart | LoggedCall)[]> {
  const { config } = log.state;
  return Promise.all(
    parts.map(async (part, index) => {
      const cutOff = stop === "length" && index === parts.length - 1;
      return part.type === "call" ? permitCall(routeCall(part, config.prompt.tools, cutOff), config, judge) : part;
    }),
  );
}
