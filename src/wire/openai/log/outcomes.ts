// Outcomes and their evaluations. Each evaluation is about the turn that it ends.

import type { AgentSession } from "openai/resources/beta/agents/agents";
import type { OutcomeEvaluation } from "openai/resources/beta/agents/sessions/outcome-evaluations";
import { RequestError } from "../../../core/errors.ts";
import { place } from "../../../core/ids.ts";
import type { Log } from "../../../core/log/log.ts";
import { type Entry, PRIMARY_THREAD, type RecordOf } from "../../../core/log/records.ts";
import { NOTHING_SPENT } from "../../../core/log/state.ts";
import { openOutcome } from "../../../features/outcomes/state.ts";
import { idAt, turnId } from "../ids.ts";
import { type Page, pageAmong, type PageQuery } from "../paging.ts";
import { turnBefore, usageView } from "./turns.ts";

type Verdict = RecordOf<"outcome.evaluated">;
type Start = Entry<RecordOf<"outcome.evaluating">>;

const RESULTS: Record<Verdict["result"], Pick<OutcomeEvaluation, "status" | "verdict">> = {
  satisfied: { status: "completed", verdict: "pass" },
  needs_revision: { status: "completed", verdict: "needs_revision" },
  max_iterations_reached: { status: "completed", verdict: "needs_revision" },
  failed: { status: "failed", verdict: null },
  interrupted: { status: "interrupted", verdict: null },
};

export function outcomeView(log: Log): AgentSession.Outcome | null {
  const outcome = openOutcome(log.state);
  const definition = outcome && log.get(outcome.seq)?.record;
  if (!outcome || definition?.type !== "outcome.defined") return null;
  return {
    id: outcome.id,
    input: definition.rubric,
    model: definition.graderModel ?? log.state.config.agent.model.id,
    max_iterations: outcome.maxIterations,
    remaining_iterations: outcome.maxIterations - outcome.iteration,
  };
}

export function isStart(entry: Entry | null): entry is Start {
  return entry?.record.type === "outcome.evaluating";
}

/** With no `verdict`, as it was at its start. */
export function evaluationView(log: Log, { seq, record }: Start, verdict?: Verdict): OutcomeEvaluation {
  const session_id = log.state.config.id;
  const { status, verdict: passed } = verdict
    ? RESULTS[verdict.result]
    : { status: "in_progress" as const, verdict: null };
  return {
    id: evaluationId(log, { seq }),
    session_id,
    outcome_id: record.id,
    turn_id: turnId(session_id, turnBefore(log, PRIMARY_THREAD, seq)?.seq ?? seq),
    iteration: record.iteration + 1,
    status,
    verdict: passed,
    feedback: verdict && status === "completed" ? verdict.explanation : null,
    error: verdict && status === "failed" ? { code: "server_error", message: verdict.explanation } : null,
    usage: verdict ? usageView({ ...NOTHING_SPENT, usage: verdict.usage }) : null,
  };
}

function currentView(log: Log, start: Start): OutcomeEvaluation {
  const [next] = log.read({ from: start.seq + 1, types: ["outcome.evaluated", "outcome.evaluating"] });
  if (next?.record.type === "outcome.evaluated" && next.record.start === start.seq)
    return evaluationView(log, start, next.record);
  // A limit or a failure of the session calls an evaluation off with no verdict.
  const status = openOutcome(log.state)?.evaluation?.seq === start.seq ? "in_progress" : "interrupted";
  return { ...evaluationView(log, start), status };
}

/** Oldest first. An outcome has few. */
function evaluationsOf(log: Log, outcomeId: string): Start[] {
  const isOwn = ({ record }: Entry): boolean => "id" in record && record.id === outcomeId;
  const defined = Iterator.from(log.read({ from: 1, types: ["outcome.defined"] })).find(isOwn);
  if (!defined) throw new RequestError("not_found", "The session has no outcome with this id.");
  return Iterator.from(log.read({ from: defined.seq, types: ["outcome.evaluating"] }))
    .filter(isStart)
    .filter(isOwn)
    .toArray();
}

function evaluationId(log: Log, { seq }: Pick<Start, "seq">): string {
  return idAt("evaluation", log.state.config.id, place(seq));
}

export function findEvaluation(log: Log, outcomeId: string, id: string): OutcomeEvaluation {
  const start = evaluationsOf(log, outcomeId).find((one) => evaluationId(log, one) === id);
  if (!start) throw new RequestError("not_found", "The outcome has no evaluation with this id.");
  return currentView(log, start);
}

export function listEvaluations(log: Log, outcomeId: string, query: PageQuery): Promise<Page<OutcomeEvaluation>> {
  const idOf = (start: Start): string => evaluationId(log, start);
  return pageAmong(evaluationsOf(log, outcomeId), query, idOf, (start) => currentView(log, start));
}
