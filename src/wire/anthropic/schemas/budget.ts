import { z } from "zod";
import { namedStrictObject } from "../../../store/fields.ts";

export const Money = namedStrictObject("Money", {
  amount: z.string().regex(/^(0|[1-9]\d{0,11})$/, 'must be whole cents as a string of up to 12 digits, such as "2500"'),
  currency: z.literal("USD"),
});
export type Money = z.infer<typeof Money>;

export const Budget = namedStrictObject("Budget", { type: z.literal("limit"), max_list_cost: Money });
export type Budget = z.infer<typeof Budget>;

/** A missing budget is unlimited. */
export function budgetUsd(budget: Budget | null): number {
  return budget ? Number(budget.max_list_cost.amount) / 100 : Infinity;
}

export function toMoney(usd: number): Money {
  return { amount: String(Math.round(usd * 100)), currency: "USD" };
}
