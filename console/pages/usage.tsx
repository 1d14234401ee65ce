import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { showUsd } from "../../src/client/text.ts";
import { FIGURES, totalOf } from "../../src/client/usage.ts";
import type { Amounts, Dimension } from "../../src/features/usage/schemas.ts";
import { can } from "../client/access.ts";
import { useQuery } from "../client/query.ts";
import { hrefWith, routeParams, setRouteParams } from "../client/route.ts";
import { useStore } from "../client/store.ts";
import { save } from "../client/transfer.ts";
import { loadUsage, type Usage, usageCsv } from "../client/usage.ts";
import { Segments } from "../ui/filter.tsx";
import { Gauge } from "../ui/gauge.tsx";
import { Page } from "../ui/page.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { Named } from "../ui/table.tsx";

const DIMENSIONS: Record<Dimension, string> = {
  agent: "Agent",
  model: "Model",
  key: "Key",
  day: "Day",
  namespace: "Namespace",
};

/** The filter of the list of sessions that finds a row's sessions. */
const SESSION_FILTERS: Partial<Record<Dimension, string>> = { agent: "agent_id", key: "belay_key_id" };

const isFilled = <Item,>(items: Item[]): items is [Item, ...Item[]] => items.length > 0;

function Figures({ amounts }: { amounts: Amounts }): VNode {
  return (
    <>
      {FIGURES.map(([title, show]) => (
        <td key={title} class="number" data-title={title}>
          {show(amounts)}
        </td>
      ))}
    </>
  );
}

function Subject({ by, id, name }: { by: Dimension } & Usage): VNode {
  const filter = SESSION_FILTERS[by];
  return (
    <Named id={id === name ? "" : id} href={filter && id && hrefWith({ [filter]: id }, "sessions")}>
      {name}
    </Named>
  );
}

function UsageTable({ by, rows }: { by: Dimension; rows: [Usage, ...Usage[]] }): VNode {
  const total = totalOf(rows.map(({ amounts }) => amounts));
  return (
    <>
      <table class="list usage">
        <thead>
          <tr>
            <th>{DIMENSIONS[by]}</th>
            <th class="minor">Share of cost</th>
            {FIGURES.map(([title]) => (
              <th key={title} class="number">
                {title}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr key={row.id}>
              <td>
                <Subject by={by} {...row} />
              </td>
              <td class="minor">
                <Gauge label="Share of cost" part={row.amounts.cost_usd} whole={total.cost_usd} />
              </td>
              <Figures amounts={row.amounts} />
            </tr>
          ))}
        </tbody>
        <tfoot>
          <tr>
            <td>Total</td>
            <td class="minor" />
            <Figures amounts={total} />
          </tr>
        </tfoot>
      </table>
      <small class="muted">
        Tokens in include cached ones.
        {total.unpriced_calls > 0 && " A + marks a cost that leaves out a model with no price."}
        {total.assumed_cost_usd > 0 &&
          ` ${showUsd(total.assumed_cost_usd)} is assumed, for calls whose cost the provider never told.`}
      </small>
    </>
  );
}

function DayInput({ label, name, value }: { label: string; name: string; value: string }): VNode {
  const input = useRef<HTMLInputElement>(null);
  // The field is empty while a day is half typed, so it is written only when the address says something else.
  useLayoutEffect(() => {
    if (input.current && input.current.value !== value) input.current.value = value;
  }, [value]);
  const change = (day: string): void => {
    if (day !== "") setRouteParams({ [name]: day });
  };
  return (
    <label>
      {label}
      <input type="date" max="9999-12-31" ref={input} onChange={(event) => change(event.currentTarget.value)} />
    </label>
  );
}

export function UsagePage(): VNode {
  const today = new Date().toISOString().slice(0, 10);
  const { by: asked = "", from = `${today.slice(0, 7)}-01`, to = today } = useStore(routeParams);
  const offered = Object.entries(DIMENSIONS).filter(([name]) => name !== "namespace" || can("server"));
  const by = (offered.some(([name]) => name === asked) ? asked : "agent") as Dimension;
  const query = useQuery(`usage ${by} ${from} ${to}`, () => loadUsage({ by, from, to }));
  const rows = query.data ?? [];
  const download = isFilled(rows) && (
    <button onClick={() => save(usageCsv(by, rows), `usage-by-${by}-${from}-to-${to}.csv`)}>Download CSV</button>
  );
  const about = "At list prices, by days in UTC. Deleted sessions still count.";
  return (
    <Page title="Usage" about={about} actions={download}>
      <div class="toolbar">
        <Segments<string>
          label="Group by"
          options={Object.fromEntries(offered)}
          value={by}
          onChange={(name) => setRouteParams({ by: name })}
        />
        <div class="days">
          <DayInput label="From" name="from" value={from} />
          <DayInput label="To" name="to" value={to} />
        </div>
      </div>
      <Loaded query={query}>
        {() => (isFilled(rows) ? <UsageTable by={by} rows={rows} /> : <Empty title="Nothing was used on these days" />)}
      </Loaded>
    </Page>
  );
}
