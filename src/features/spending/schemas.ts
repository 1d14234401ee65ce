import { z } from "zod";
import { LIMITS } from "../../limits.ts";
import { namedObject, orNull } from "../../store/fields.ts";

export const SpendLimit = z
  .strictObject({ usd: z.number().min(0).max(LIMITS.spendLimitUsd), period: z.enum(["day", "month"]) })
  .describe("The most that its sessions may spend on models together, in each calendar day or month in UTC.")
  .meta({ id: "SpendLimit" });
export type SpendLimit = z.infer<typeof SpendLimit>;

export const Spender = namedObject("Spender", {
  kind: z.enum(["namespace", "key"]),
  id: z.string(),
  name: z.string(),
  spend_limit: orNull(SpendLimit),
  spent_usd: z.number().describe("In its cap's present period, or with no cap in this month."),
  daily_usd: z.array(z.number()).describe("For each of `days`."),
});
export type Spender = z.infer<typeof Spender>;

export const Spending = namedObject("Spending", {
  type: z.literal("spending"),
  days: z.array(z.iso.date()).describe("In UTC. The last is today."),
  data: z.array(Spender).describe("The namespace, and then its keys that have a cap, the nearest to it first."),
});
export type Spending = z.infer<typeof Spending>;
