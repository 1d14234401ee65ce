import type { Bill, LogRecord, Spent } from "./records.ts";
import { NOTHING_SPENT } from "./state.ts";

/** `spent`, with the bill that `record` has if it ends a model attempt. */
export function spentAfter(spent: Spent, record: LogRecord): Spent {
  return "usd" in record ? addBill(spent, record) : spent;
}

function addBill(spent: Spent, { usage, usd, assumed = NOTHING_SPENT.assumed }: Bill): Spent {
  return {
    usage: {
      input: spent.usage.input + usage.input,
      output: spent.usage.output + usage.output,
      cacheRead: spent.usage.cacheRead + usage.cacheRead,
      cacheWrite: spent.usage.cacheWrite + usage.cacheWrite,
      searches: (spent.usage.searches ?? 0) + (usage.searches ?? 0),
    },
    usd: spent.usd + (usd ?? 0) + assumed.usd,
    assumed: { tokens: spent.assumed.tokens + assumed.tokens, usd: spent.assumed.usd + assumed.usd },
    unpriced: spent.unpriced || usd === null,
  };
}
