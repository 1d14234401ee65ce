// One model call, whatever it is for: reserved against the budget, logged before it is made, and billed.

import { LIMITS } from "../../limits.ts";
import { mostPromptTokens } from "../context/prompt-size.ts";
import type { Bill, LogRecord, RecordOf } from "../log/records.ts";
import { NO_USAGE, tokensOf } from "../log/state.ts";
import { billFor, isMetered, type LimitReached, type Reservation, reserve } from "../policy/budget.ts";
import type { FileAccess, ModelFailure, ModelReply, ModelRequest, ModelTerms } from "../ports/model.ts";
import { PieceRedactor } from "../secrets/redactor.ts";
import type { StepContext } from "./steps.ts";

export interface Attempt {
  outcome: ModelReply | ModelFailure;
  /** For the record that ends the attempt, which the caller appends. */
  ending: Bill & { start: number };
}

interface AttemptOptions {
  terms: ModelTerms;
  /** With none, the call is the thread's own next reply. */
  purpose?: RecordOf<"model.started">["purpose"];
  measuredTokens?: number | null;
  leastOutputTokens?: number;
  /** The most searches that the provider may bill. */
  searches?: number;
}

/** Null if the turn was halted before the call was made. */
export async function attemptModel(
  step: StepContext,
  request: ModelRequest,
  options: AttemptOptions,
): Promise<Attempt | null> {
  const { log, model, thread, signal } = step;
  const { purpose, measuredTokens = null, leastOutputTokens = LIMITS.leastOutputTokens, searches = 0 } = options;
  const terms = { ...options.terms, outputTokens: request.outputTokens ?? options.terms.outputTokens };
  const planNow = (): Reservation | LimitReached | null => {
    if (!isMetered(log.state.config)) return null;
    const promptTokens = mostPromptTokens(request, measuredTokens);
    return reserve(log.state, terms, { promptTokens, leastOutputTokens, searches });
  };
  let plan = planNow();
  // Other threads have set aside the worst case, and will give most of it back.
  while (isCramped(plan, terms) && log.state.threads.some(({ attempt }) => attempt?.reserved) && !signal.aborted) {
    await log.changed(signal);
    plan = planNow();
  }
  if (signal.aborted) return null;
  if (plan && "limit" in plan) {
    log.append([plan], thread);
    return null;
  }

  const reserved = plan?.charge ?? null;
  const start = log.append([{ type: "model.started", reserved, purpose }], thread);
  await log.sync();
  const capped = plan ? { ...request, outputTokens: plan.outputTokens } : request;
  const pieces = new PieceRedactor(step.secrets.redactor);
  const show = (text: string): void => (text === "" || purpose ? undefined : step.preview(thread, start, text));
  const files: FileAccess = { read: (file) => log.readFile(file), lease: () => step.media.lease() };
  const outcome = await model.call(capped, { signal, files, onText: (text) => show(pieces.add(text)) });
  if (outcome.type === "reply") show(pieces.end());

  const usage = outcome.usage ?? NO_USAGE;
  const isAccounted = outcome.type === "reply" ? tokensOf(usage) > 0 : !outcome.mayHaveCost;
  return { outcome, ending: { start, ...billFor(usage, terms, isAccounted ? null : reserved) } };
}

function isCramped(plan: Reservation | LimitReached | null, terms: ModelTerms): boolean {
  return plan !== null && ("limit" in plan || plan.outputTokens < terms.outputTokens);
}

export function failedAttempt({ ending }: Attempt, cause: RecordOf<"model.failed">["cause"]): LogRecord {
  return { type: "model.failed", ...ending, cause };
}

/** For a tool that needs a model. Null if the turn was halted, by a limit or an interrupt. */
export async function consultModel(
  step: StepContext,
  request: ModelRequest,
  searches: number,
): Promise<ModelReply | ModelFailure | null> {
  const { log, model, thread, signal } = step;
  const attempt = await attemptModel(step, request, {
    terms: await model.terms(request.model),
    purpose: "tool",
    searches,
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
