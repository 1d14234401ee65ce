// While an outcome is open, each answer of the agent goes to a grader, and the turn ends only with a final verdict.

import { awaitsJob } from "../../core/log/tasks.ts";
import type { SessionFeature } from "../../runtime/parts.ts";
import { grader } from "./grader.ts";
import { foldOutcomes, GRADER, interruptions, openOutcome, OUTCOME_RECORDS } from "./state.ts";
import { submitVerdict } from "./verdict.ts";

export const outcomes: SessionFeature = {
  records: OUTCOME_RECORDS,
  fold: foldOutcomes,
  overdue: interruptions,
  afterAnswer(state) {
    if (!openOutcome(state)) return null;
    // A job is work in progress, and its end brings another answer. A server never ends.
    return awaitsJob(state) ? "wait" : { type: "call.opened", via: GRADER };
  },
  auxiliaries: { [GRADER]: grader },
  tools: { submit_verdict: submitVerdict },
};
