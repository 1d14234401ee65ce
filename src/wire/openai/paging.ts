// In this protocol a page follows the object whose id is `after`.

import { z } from "zod";
import { RequestError } from "../../core/errors.ts";
import { jsonBytes } from "../../core/json.ts";
import { LIMITS } from "../../limits.ts";
import { Reference } from "../../store/fields.ts";
import { type Listing, readPage } from "../../store/pages.ts";
import type { Statement, Store } from "../../store/store.ts";
import { PAGE_PARAMS } from "../http/list-query.ts";

export const PageQuery = z.strictObject({
  after: Reference.optional().describe("The id of the last object of the page before."),
  limit: PAGE_PARAMS.limit,
  order: z.enum(["asc", "desc"]).default("desc"),
});
export type PageQuery = z.output<typeof PageQuery>;

export interface Page<Item> {
  object: "list";
  data: Item[];
  has_more: boolean;
  first_id: string | null;
  last_id: string | null;
}

type Identified = { id: string | null };

export function unknownCursor(): RequestError {
  return new RequestError("invalid", "query parameter after: this is not the id of an object in this list.");
}

export function page<Item extends Identified>(data: Item[], has_more: boolean): Page<Item> {
  return { object: "list", data, has_more, first_id: data[0]?.id ?? null, last_id: data.at(-1)?.id ?? null };
}

/** The first of `items`. A page of large ones ends early. */
export async function pageOf<Item extends Identified>(
  items: Iterable<Item> | AsyncIterable<Item>,
  limit: number,
): Promise<Page<Item>> {
  const data: Item[] = [];
  let bytes = 0;
  const isFullWith = (item: Item): boolean => {
    if (data.length === limit || bytes > LIMITS.pageBytes) return true;
    data.push(item);
    bytes += jsonBytes(item);
    return false;
  };
  // A reader of the log must not be left open across an await.
  if (Symbol.iterator in items) return page(data, Iterator.from(items).some(isFullWith));
  for await (const item of items) if (isFullWith(item)) return page(data, true);
  return page(data, false);
}

/** A page of a short list that is given oldest first. `idOf` is cheap, and `view` runs only for what is shown. */
export function pageAmong<Source, Item extends Identified>(
  oldestFirst: Source[],
  { after, order, limit }: PageQuery,
  idOf: (source: Source) => string,
  view: (source: Source) => Item,
): Promise<Page<Item>> {
  const sources = order === "asc" ? oldestFirst : oldestFirst.toReversed();
  const start = sources.findIndex((source) => idOf(source) === after) + 1;
  if (after !== undefined && start === 0) throw unknownCursor();
  return pageOf(sources.values().drop(start).map(view), limit);
}

/** A page of a D1 table's rows, by the time of their creation. */
export async function storedPage<Row extends Identified, Item>(
  store: Store,
  { decode, ...listing }: Omit<Listing, "sortColumn" | "order"> & { decode: (row: Row) => Item },
  { after, limit, order }: PageQuery,
): Promise<Page<Item>> {
  const conditions: Statement[] = [...(listing.conditions ?? [])];
  if (after !== undefined) {
    const sql = `SELECT created_at FROM ${listing.table} WHERE namespace = $namespace AND id = ?`;
    const [row] = await store.select<{ created_at: number }>(sql, after);
    if (!row) throw unknownCursor();
    conditions.unshift([`(created_at, id) ${order === "asc" ? ">" : "<"} (?, ?)`, row.created_at, after]);
  }
  const rows = await readPage<Row>(store, { ...listing, conditions, sortColumn: "created_at", order }, { limit });
  return mapPage(page(rows.data, rows.next_page !== null), decode);
}

export function mapPage<Row, Item>(rows: Page<Row>, view: (row: Row) => Item): Page<Item> {
  return { ...rows, data: rows.data.map(view) };
}
