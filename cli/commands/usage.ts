import { csvLine } from "../../src/client/csv.ts";
import { FIGURES, totalOf } from "../../src/client/usage.ts";
import { AMOUNTS, type Amounts, Dimension, FIELDS, type UsageRow } from "../../src/features/usage/schemas.ts";
import { printTable } from "../output/table.ts";
import type { Context } from "./context.ts";

interface UsageOptions {
  by: Dimension[];
  from?: string;
  to?: string;
  key?: string;
  allNamespaces?: true;
  csv?: true;
}

export async function usage({ api, terminal }: Context, options: UsageOptions): Promise<void> {
  const { from, to, key: key_id, allNamespaces: all_namespaces, csv } = options;
  const by = Dimension.options.filter((name) => options.by.includes(name) || (all_namespaces && name === "namespace"));
  const fields = by.map((name) => FIELDS[name]);
  const query = { from, to, key_id, all_namespaces, group_by: by.join() };
  const rows = await Array.fromAsync(api.list<UsageRow>("/v1/belay/usage", query));
  for (const row of rows) terminal.value(row);
  if (csv) {
    const columns = [...fields, ...AMOUNTS];
    for (const cells of [columns, ...rows.map((row) => columns.map((name) => row[name] ?? ""))])
      terminal.line(csvLine(cells));
  } else if (rows.length === 0) terminal.note("No usage.");
  else {
    const figures = (amounts: Amounts): string[] => FIGURES.map(([, show]) => show(amounts));
    const headings = [...by, ...FIGURES.map(([title]) => title)].map((name) => name.toUpperCase());
    const lines = rows.map((row) => [...fields.map((name) => row[name] ?? "-"), ...figures(row)]);
    const total = [...by.map((_, at) => (at === 0 ? "Total" : "")), ...figures(totalOf(rows))];
    printTable(terminal, headings, [...lines, total]);
    if (rows.some((row) => row.unpriced_calls > 0)) terminal.note("A + marks a cost that lacks a model with no price.");
  }
}
