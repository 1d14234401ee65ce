import { z } from "zod";
import { namedObject } from "../../store/fields.ts";
import { pageOf } from "../../store/paging.ts";

export const Dimension = z.enum(["namespace", "day", "key", "agent", "model"]);
export type Dimension = z.infer<typeof Dimension>;

/** The field of a row that has each dimension. */
export const FIELDS = {
  namespace: "namespace_id",
  day: "day",
  key: "key_id",
  agent: "agent_id",
  model: "model",
} as const;

export const Amounts = z.object({
  cost_usd: z.number().describe("At list prices, with what is assumed."),
  assumed_cost_usd: z.number().describe("The part that was charged for calls whose cost the provider never told."),
  unpriced_calls: z.int().describe("Calls of a model with no price, which `cost_usd` leaves out."),
  input_tokens: z.int(),
  output_tokens: z.int(),
  cache_read_tokens: z.int(),
  cache_write_tokens: z.int(),
  searches: z.int(),
  sandbox_seconds: z.number(),
});
export type Amounts = z.infer<typeof Amounts>;

export const AMOUNTS = Amounts.keyof().options;

/** It has only the dimensions that were asked for. */
export const UsageRow = namedObject("UsageRow", {
  namespace_id: z.string().optional(),
  day: z.iso.date().optional().describe("In UTC."),
  key_id: z.string().nullish().describe("Null for sessions of release 0.1.0."),
  agent_id: z.string().optional(),
  model: z.string().nullish().describe("Null for sandbox time."),
  ...Amounts.shape,
});
export type UsageRow = z.infer<typeof UsageRow>;

export const UsagePage = pageOf(UsageRow, "UsagePage");
export type UsagePage = z.infer<typeof UsagePage>;
