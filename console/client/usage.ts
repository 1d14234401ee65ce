import { csvLine } from "../../src/client/csv.ts";
import type { Amounts, Dimension, UsageRow } from "../../src/features/usage/schemas.ts";
import { LIMITS } from "../../src/limits.ts";
import { list } from "./api.ts";

/** The sums for one agent, model, key, day or namespace. */
export interface Usage {
  /** Empty for usage that has none. */
  id: string;
  name: string;
  amounts: Amounts;
}

export interface UsageRange {
  by: Dimension;
  from: string;
  to: string;
}

interface Naming {
  field: Exclude<keyof UsageRow, keyof Amounts>;
  /** The list that has the names, for what has an id. */
  list?: [path: string, params?: Record<string, string>];
  /** Names that no list has. */
  others?: Record<string, string>;
}

const NAMINGS: Record<Dimension, Naming> = {
  agent: { field: "agent_id", list: ["/v1/agents", { include_archived: "true" }] },
  model: { field: "model", others: { "": "Sandbox time" } },
  key: { field: "key_id", list: ["/v1/belay/keys"], others: { "": "Key not recorded", admin: "BELAY_API_KEY" } },
  day: { field: "day" },
  namespace: { field: "namespace_id", list: ["/v1/belay/namespaces"] },
};

async function namesOf({ list: source, others = {} }: Naming): Promise<Map<string, string>> {
  const params = { ...source?.[1], limit: LIMITS.pageItems };
  const page = source && (await list<{ id: string; name: string }>(source[0], params, LIMITS.consoleChoices));
  return new Map([...Object.entries(others), ...(page?.data ?? []).map(({ id, name }) => [id, name] as const)]);
}

/** The newest day first, or else the highest cost. It is all of the range or a failure, so that a total is never short. */
export async function loadUsage({ by, from, to }: UsageRange): Promise<Usage[]> {
  if (from > to) throw new Error("The first day comes after the last.");
  const { field } = NAMINGS[by];
  const params = { group_by: by, from, to, all_namespaces: String(by === "namespace"), limit: LIMITS.pageItems };
  const [{ data, next_page }, names] = await Promise.all([
    list<UsageRow>("/v1/belay/usage", params, LIMITS.consoleUsageRows),
    namesOf(NAMINGS[by]),
  ]);
  if (next_page !== null)
    throw new Error("That is more than this page can show. Choose fewer days, or use belay usage.");
  const rows = data.map(({ [field]: id, ...amounts }) => ({
    id: id ?? "",
    name: names.get(id ?? "") ?? id ?? "",
    amounts: amounts as Amounts,
  }));
  return by === "day" ? rows.toReversed() : rows.toSorted((a, b) => b.amounts.cost_usd - a.amounts.cost_usd);
}

/** The columns of `belay usage --csv`, with a name after an id. */
export function usageCsv(by: Dimension, rows: [Usage, ...Usage[]]): string {
  const { field, list: source } = NAMINGS[by];
  const heading = [field, ...(source ? ["name"] : []), ...Object.keys(rows[0].amounts)];
  const lines = rows.map(({ id, name, amounts }) => [id, ...(source ? [name] : []), ...Object.values(amounts)]);
  return [heading, ...lines].map((cells) => `${csvLine(cells)}\n`).join("");
}
