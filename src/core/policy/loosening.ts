import { policiesOf, type PolicyName } from "../../protocol/agent-tools.ts";
import { budgetUsd } from "../../protocol/budget.ts";
import type { RunLimits } from "../../protocol/run-settings.ts";
import type { SessionConfig } from "../log/records.ts";
import { limitsOf } from "./budget.ts";

const FREEDOM: Record<PolicyName, number> = { always_ask: 1, auto: 2, always_allow: 3 };

/** The field of a limit that `after` raises or removes, if there is one. */
export function raisedLimit(before: SessionConfig, after: SessionConfig): string | null {
  if (budgetUsd(after.budget) > budgetUsd(before.budget)) return "budget";
  const [old, next] = [limitsOf(before), limitsOf(after)];
  const raised = (Object.keys(old) as (keyof RunLimits)[]).find((name) => next[name] > old[name]);
  return raised ? `belay.limits.${raised}` : null;
}

/** The field in which `after` lets the agent do more than `before`, if there is one. */
export function loosenedField(before: SessionConfig, after: SessionConfig): string | null {
  const old = policiesOf(before.agent.tools);
  const isFreer = ([tool, policy]: [string, PolicyName]): boolean => {
    const earlier = old.get(tool);
    return earlier === undefined || FREEDOM[policy] > FREEDOM[earlier];
  };
  return policiesOf(after.agent.tools).entries().some(isFreer) ? "agent.tools" : raisedLimit(before, after);
}
