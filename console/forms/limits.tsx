import type { VNode } from "preact";
import type { Budget } from "../../src/wire/anthropic/schemas/budget.ts";
import type { AgentSettings } from "../../src/wire/anthropic/schemas/run-settings.ts";
import { CapField } from "../ui/caps.tsx";
import type { Readers, Values } from "../ui/values.ts";

export const LIMIT_LABELS = {
  max_steps: "Model calls in a turn",
  max_tokens: "Tokens in a session",
  max_active_s: "Active seconds",
};

export type RunLimit = keyof typeof LIMIT_LABELS;
const NAMES = Object.keys(LIMIT_LABELS) as RunLimit[];

export function LimitFields({
  limits,
  hintOf,
}: Pick<AgentSettings, "limits"> & { hintOf?: (name: RunLimit) => string }): VNode {
  return (
    <div class="pair">
      {NAMES.map((name) => (
        <CapField
          key={name}
          label={LIMIT_LABELS[name]}
          name={`belay.limits.${name}`}
          value={limits?.[name]}
          hint={hintOf?.(name)}
        />
      ))}
    </div>
  );
}

export function limitReaders({ number }: Values): Readers {
  return Object.fromEntries(NAMES.map((name) => [`belay.limits.${name}`, number]));
}

/** In dollars. The API counts cents. */
export function capOf({ budget }: { budget: Budget | null }): number | null {
  return budget && Number(budget.max_list_cost.amount) / 100;
}

export function BudgetField(props: { usd?: number | null; hint?: string }): VNode {
  const { usd, hint = "It pauses at this sum. Empty means no cap." } = props;
  return <CapField label="Budget in US dollars" name="budget" hint={hint} value={usd?.toFixed(2)} isUsd step="0.01" />;
}

export function budgetFrom({ text }: Values): Budget | null {
  const usd = text("budget");
  if (usd === undefined) return null;
  return { type: "limit", max_list_cost: { amount: String(Math.round(Number(usd) * 100)), currency: "USD" } };
}
