import type { JsonObject } from "../core/ports/model.ts";
import type { Rules } from "../protocol/rules.ts";

export interface JudgedCall {
  rules: Rules;
  policy: "always_allow" | "always_ask" | "auto";
  tool: string;
  builtIn: boolean;
  input: JsonObject;
}

export interface Verdict {
  decision: "allow" | "ask" | "deny";
  /** For the model and the approver. Null when the policy alone decided. */
  reason: string | null;
}

/** Whether a tool call runs, waits for approval or is refused. Never throws. */
export async function judgeCall({ rules, policy, builtIn }: JudgedCall): Promise<Verdict> {
  if (builtIn && rules.some((rule) => rule.host === undefined && rule.action !== "allow")) {
    return { decision: "ask", reason: "A rule may apply to this call." };
  }
  return { decision: policy === "always_allow" ? "allow" : "ask", reason: null };
}
