import type { PolicyName } from "../../protocol/agent-tools.ts";
import type { Rules } from "../../protocol/rules.ts";
import type { JsonObject } from "./model.ts";

export interface JudgedCall {
  rules: Rules;
  policy: PolicyName;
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
export type Judge = (call: JudgedCall) => Promise<Verdict>;
