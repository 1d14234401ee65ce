// One model call, whatever it is for: reserved against the budget, logged before it is made, and billed.

import { LIMITS } from "../../limits.ts";
import { likelyPromptTokens, mostPromptTokens } from "../context/prompt-size.ts";
import { type Detour } from "../feature.ts";
import { haltOf } from "../log/phase.ts";
import type { Bill, Charge, LogRecord, RecordOf } from "../log/records.ts";
import { NO_USAGE, type SessionState, threadOf, tokensOf } from "../log/state.ts";
import {
  type Demand,
  type Need,
  billFor,
  isMetered,
  type LimitReached,
  type Reservation,
  reserve,
} from "../policy/budget.ts";
import type { FileAccess, ModelFailure, ModelReply, ModelRequest, ModelTerms } from "../ports/model.ts";
import { PieceRedactor } from "../redactor.ts";
import type { StepContext } from "./step.ts";

export interface Attempt {
  outcome: ModelReply | ModelFailure;
  /** For the record that ends the attempt, which the caller appends. */
  ending: Bill & { start: number };
  /** The start of its reasoning was previewed. */
  announced: boolean;
}

type Plan = Reservation | LimitReached | null;

/** The most that a provider may bill for its own searches in one call. */
export interface SearchBound {
  searches: number;
  resultTokens: number;
}

interface AttemptOptions extends Partial<SearchBound> {
  terms: ModelTerms;
  /** Without a purpose, the call asks for the thread's own next reply. */
  purpose?: RecordOf<"model.started">["purpose"];
  measuredTokens?: number | null;
  leastOutputTokens?: number;
}

/** Null if the turn was halted before the call was made. */
export async function attemptModel(
  step: StepContext,
  request: ModelRequest,
  options: AttemptOptions,
): Promise<Attempt | null> {
  const { log, model, thread, signal } = step;
  const { purpose } = options;
  const terms = { ...options.terms, outputTokens: request.outputTokens ?? options.terms.outputTokens };
  const planNow = (): Plan | Detour<StepContext> => planWithFeatures(step, request, { ...options, terms });
  let plan = planNow();
  // Nothing is awaited between the plan and its record, so no other thread can count on the same room.
  for (; plan && "run" in plan; plan = planNow()) {
    if (!signal.aborted) await plan.run(step);
    if (signal.aborted || haltOf(threadOf(log.state, thread))) return null;
  }
  if (signal.aborted) return null;
  if (plan && "limit" in plan) {
    log.append([plan], thread);
    return null;
  }

  const reserved = plan?.charge ?? promptCharge(request, options);
  const start = log.append([{ type: "model.started", reserved, purpose }], thread);
  await log.sync();
  const capped = plan ? { ...request, outputTokens: plan.outputTokens } : request;
  const pieces = new PieceRedactor(step.secrets.redactor);
  const show = (text: string): void =>
    text === "" || purpose ? undefined : step.preview(thread, start, { type: "text", text });
  let announced = false;
  const onReasoning = (): void => {
    if (announced || purpose) return;
    announced = true;
    step.preview(thread, start, { type: "reasoning" });
  };
  const files: FileAccess = { read: (file) => log.readFile(file), lease: () => step.media.lease() };
  const outcome = await model.call(capped, { signal, files, onReasoning, onText: (text) => show(pieces.add(text)) });
  if (outcome.type === "reply") show(pieces.end());

  const usage = outcome.usage ?? NO_USAGE;
  const isReported = tokensOf(usage) > 0;
  // What a broken stream reported is better than an estimate, but a limit must allow for the worst.
  const isAccounted = outcome.type === "reply" ? isReported : !outcome.mayHaveCost || (isReported && !plan);
  return { outcome, announced, ending: { start, ...billFor(usage, terms, isAccounted ? null : reserved) } };
}

/** With no limit to reserve against, a call whose usage never arrives is charged an estimate of its prompt. */
function promptCharge(request: ModelRequest, { terms, measuredTokens = null }: AttemptOptions): Charge {
  const tokens = Math.ceil(likelyPromptTokens(request, measuredTokens));
  return { tokens, usd: terms.price?.({ ...NO_USAGE, input: tokens }) ?? 0 };
}

/** What a call would reserve now, or the limit that stops it. Null if the session's spending has no limit. */
export function planAttempt(state: SessionState, request: ModelRequest, options: AttemptOptions): Plan {
  return isMetered(state.config) ? reserve(state, options.terms, demandOf(request, options)) : null;
}

function demandOf(request: ModelRequest, options: AttemptOptions): Demand {
  const {
    measuredTokens = null,
    leastOutputTokens = LIMITS.leastOutputTokens,
    searches = 0,
    resultTokens = 0,
  } = options;
  return { promptTokens: mostPromptTokens(request, measuredTokens) + resultTokens, leastOutputTokens, searches };
}

/** The same within what every feature allows, or what must happen before that is known. */
function planWithFeatures(
  step: StepContext,
  request: ModelRequest,
  options: AttemptOptions,
): Plan | Detour<StepContext> {
  const { log, features, signal } = step;
  const { terms } = options;
  const own = planAttempt(log.state, request, options);
  // Other threads have set aside the worst case, and will give most of it back.
  if (isCutDown(own, terms) && log.state.threads.some(({ attempt }) => attempt?.reserved))
    return { type: "detour", run: () => log.changed(signal) };
  if (own && "limit" in own) return own;

  let whole: Plan = own;
  const need = (): Need => {
    whole ??= reserve(log.state, terms, demandOf(request, options));
    const cost = terms.price && "charge" in whole ? { leastUsd: whole.leastUsd, fullUsd: whole.charge.usd } : null;
    return { model: request.model, cost };
  };
  let allowedUsd = Infinity;
  for (const feature of features) {
    const allowed = feature.allowance?.(step, need) ?? Infinity;
    if (typeof allowed !== "number") return allowed;
    allowedUsd = Math.min(allowedUsd, allowed);
  }
  if (allowedUsd === Infinity) return own;
  const fits = whole && "charge" in whole && whole.charge.usd <= allowedUsd;
  return fits ? whole : reserve(log.state, terms, demandOf(request, options), allowedUsd);
}

function isCutDown(plan: Plan, terms: ModelTerms): boolean {
  return plan !== null && ("limit" in plan || plan.outputTokens < terms.outputTokens);
}

export function failedAttempt({ ending }: Attempt, cause: RecordOf<"model.failed">["cause"]): LogRecord {
  return { type: "model.failed", ...ending, cause };
}

/** For a tool that needs a model. Null if the turn was halted, by a limit or an interrupt. */
export async function consultModel(
  step: StepContext,
  request: ModelRequest,
  bound: SearchBound,
): Promise<ModelReply | ModelFailure | null> {
  const { log, model, thread, signal } = step;
  const attempt = await attemptModel(step, request, {
    terms: await model.terms(request.model),
    purpose: "tool",
    ...bound,
  });
  if (!attempt) return null;
  const { outcome, ending } = attempt;
  const failure = failedAttempt(attempt, signal.aborted ? "interrupt" : "error");
  log.append(
    [outcome.type === "reply" ? { type: "model.consulted", ...ending, model: request.model } : failure],
    thread,
  );
  return signal.aborted ? null : outcome;
}
