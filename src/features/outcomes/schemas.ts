import { z } from "zod";
import { timestamp } from "../../core/json.ts";
import type { SessionState } from "../../core/log/state.ts";
import { LIMITS } from "../../limits.ts";
import { namedObject, namedStrictObject, otherVariants, Timestamp } from "../../store/fields.ts";
import { OUTCOME_RESULTS, type OutcomeDefinition } from "./state.ts";

const Text = z.string().max(LIMITS.outcomeChars).regex(/\S/, "must not be blank");

export const TextRubric = namedStrictObject("TextRubric", { type: z.literal("text"), content: Text });

/** The Worker puts a file's text in place of a rubric of the type `file`, before this is checked. */
export const Rubric = z.discriminatedUnion("type", [TextRubric], otherVariants("give a rubric of the type text"));

export const OutcomeParams = z.strictObject({
  description: Text.describe("What the agent should produce."),
  rubric: Rubric.describe('How to grade it. In an event, `{type: "file", file_id}` stands for that file\'s text.'),
  max_iterations: z.int().min(1).max(LIMITS.outcomeIterations).nullish(),
});
export type OutcomeParams = z.infer<typeof OutcomeParams>;

export const Grading = OutcomeParams.omit({ description: true });
export type Grading = z.infer<typeof Grading>;

export function definitionOf({ description, rubric, max_iterations }: OutcomeParams): OutcomeDefinition {
  return { description, rubric: rubric.content, maxIterations: max_iterations ?? LIMITS.defaultOutcomeIterations };
}

export const OutcomeEvaluation = namedObject("OutcomeEvaluation", {
  type: z.literal("outcome_evaluation"),
  outcome_id: z.string(),
  description: z.string(),
  iteration: z.int(),
  result: z.enum(OUTCOME_RESULTS),
  explanation: z.string().nullable(),
  completed_at: Timestamp.nullable(),
});
export type OutcomeEvaluation = z.infer<typeof OutcomeEvaluation>;

export function outcomesView({ outcomes = [] }: SessionState): OutcomeEvaluation[] {
  return outcomes.map(({ id, description, iteration, result, explanation, ended }) => ({
    type: "outcome_evaluation",
    outcome_id: id,
    description,
    iteration,
    result,
    explanation,
    completed_at: ended && timestamp(ended.at),
  }));
}
