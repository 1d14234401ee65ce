// The figures that both the command line and the console show for usage.

import type { Amounts } from "../features/usage/schemas.ts";
import { showDuration, showUsd } from "./text.ts";

const showTokens = (count: number): string => count.toLocaleString("en-US");

export const FIGURES: [title: string, show: (amounts: Amounts) => string][] = [
  ["Cost", ({ cost_usd, unpriced_calls }) => showUsd(cost_usd) + (unpriced_calls > 0 ? "+" : "")],
  ["Tokens in", (amounts) => showTokens(amounts.input_tokens + amounts.cache_read_tokens + amounts.cache_write_tokens)],
  ["Tokens out", ({ output_tokens }) => showTokens(output_tokens)],
  ["Sandbox", ({ sandbox_seconds }) => showDuration(sandbox_seconds)],
];

/** Sums every number of the rows, of which there must be at least one. */
export function totalOf(rows: Amounts[]): Amounts {
  const total: Record<string, number> = {};
  for (const [name, value] of rows.flatMap((row) => Object.entries(row)))
    if (typeof value === "number") total[name] = (total[name] ?? 0) + value;
  return total as Amounts;
}
