import type { ComponentChildren, VNode } from "preact";
import type { ListQuery } from "../client/query.ts";
import { href } from "../client/route.ts";
import { Loaded } from "./states.tsx";

export interface Column<Item> {
  title: string;
  cell: (item: Item) => ComponentChildren;
  /** `minor` is left out on a phone. */
  kind?: "number" | "minor" | "buttons";
}

export function buttonsColumn<Item>(cell: Column<Item>["cell"]): Column<Item> {
  return { title: "Actions", kind: "buttons", cell };
}

interface Props<Item> {
  query: ListQuery<Item>;
  columns: Column<Item>[];
  /** Shown if there is no item. A string becomes a muted line. */
  empty: ComponentChildren;
}

export function Table<Item extends { id: string }>({ query, columns, empty }: Props<Item>): VNode {
  const table = (items: Item[]): VNode => (
    <table class="list">
      <thead>
        <tr>
          {columns.map(({ title, kind }) => (
            <th key={title} class={kind}>
              <span class={kind === "buttons" ? "unseen" : undefined}>{title}</span>
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {items.map((item) => (
          <tr key={item.id}>
            {columns.map(({ title, kind, cell }) => (
              <td key={title} class={kind}>
                {cell(item)}
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
  return (
    <Listed query={query} empty={empty}>
      {table}
    </Listed>
  );
}

/** The items of a list once they are loaded, and a button for more. */
export function Listed<Item>(
  props: Omit<Props<Item>, "columns"> & { children: (items: Item[]) => ComponentChildren },
): VNode {
  const { query, empty, children: show } = props;
  const none = typeof empty === "string" ? <p class="muted">{empty}</p> : empty;
  return (
    <>
      <Loaded query={query}>{({ data }) => (data.length > 0 ? show(data) : none)}</Loaded>
      <More query={query} />
    </>
  );
}

export function More({ query }: { query: { more?: () => void } }): VNode | null {
  if (!query.more) return null;
  return (
    <button class="more" onClick={query.more}>
      Load more
    </button>
  );
}

/** The first cell of a row: a name over an id. With `href`, the name is a link that covers its whole row. */
export function Named({
  id,
  href: link,
  children,
}: {
  id: string;
  href?: string | null;
  children: ComponentChildren;
}): VNode {
  return (
    <>
      <div class="name">
        {link ? (
          <a class="row-link" href={link}>
            {children}
          </a>
        ) : (
          children
        )}
      </div>
      <code class="id">{id}</code>
    </>
  );
}

/** A link that covers its whole row. */
export function RowLink({ to, children }: { to: string[]; children: ComponentChildren }): VNode {
  return (
    <a class="row-link" href={href(...to)}>
      {children}
    </a>
  );
}
