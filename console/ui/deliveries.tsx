import type { VNode } from "preact";
import { useList } from "../client/query.ts";
import { routeParams, setRouteParams } from "../client/route.ts";
import { useStore } from "../client/store.ts";
import type { Statuses } from "./badge.tsx";
import { Segments } from "./filter.tsx";
import { type Column, Table } from "./table.tsx";

interface Props<Item> {
  /** Of the webhook or the trigger. */
  path: string;
  /** Those that the list can be narrowed to. */
  statuses: Statuses<string>;
  columns: Column<Item>[];
  idOf: (item: Item) => string;
  empty: string;
}

export function Deliveries<Item>({ path, statuses, columns, idOf, empty }: Props<Item>): VNode {
  const { status = "" } = useStore(routeParams);
  const filter = Object.hasOwn(statuses, status) ? status : "";
  const query = useList<Item>(`${path}/deliveries`, { status: filter || undefined }, true);
  const data = query.data && { ...query.data, data: query.data.data.map((item) => ({ ...item, id: idOf(item) })) };
  const labels = Object.entries(statuses).map(([name, [label]]) => [name, label] as const);
  return (
    <section class="group">
      <div class="toolbar">
        <h2>Deliveries</h2>
        <Segments<string>
          label="Status"
          options={{ "": "All", ...Object.fromEntries(labels) }}
          value={filter}
          onChange={(next) => setRouteParams({ status: next })}
        />
      </div>
      <Table query={{ ...query, data }} columns={columns} empty={filter ? "No delivery has this status." : empty} />
    </section>
  );
}
