import { z } from "zod";
import { LIMITS } from "../limits.ts";
import { badCursor } from "./paging.ts";
import type { Statement, Store } from "./store.ts";

export interface PageRequest {
  limit: number;
  page?: string | undefined;
}

interface Page<Item> {
  data: Item[];
  next_page: string | null;
}

/** Rows are ordered by `sortColumn`, then by id, so that ties keep their order from page to page. */
export interface Listing {
  table:
    | "agents"
    | "agent_versions"
    | "environments"
    | "environment_builds"
    | "work"
    | "deployments"
    | "deployment_runs"
    | "triggers"
    | "vaults"
    | "credentials"
    | "keys"
    | "namespaces"
    | "files"
    | "sessions"
    | "github_apps"
    | "webhooks"
    | "webhook_deliveries"
    | "skills"
    | "skill_versions"
    | "memory_stores"
    | "memory_versions";
  /** A table with the same `id` and `created_at`, whose index finds the rows. */
  through?: "session_metadata" | undefined;
  /** The index that finds the rows. With no statistics, SQLite would rather take the namespace's, and scan all of it. */
  index?: string | undefined;
  sortColumn: "created_at" | "version";
  order: "asc" | "desc";
  conditions?: Statement[];
}

export interface ListFilter {
  includeArchived: boolean;
  /** Inclusive bounds on `created_at`, in milliseconds. */
  since: number;
  until: number;
}

export function conditionsOf({ includeArchived, since, until }: ListFilter): Statement[] {
  const created: Statement = ["created_at >= ? AND created_at <= ?", since, until];
  return includeArchived ? [created] : [created, ["NOT archived"]];
}

const Cursor = z.strictObject({
  v: z.literal(1),
  list: z.string(),
  backward: z.boolean(),
  rank: z.int(),
  id: z.string().max(LIMITS.nameChars),
});
type Cursor = z.infer<typeof Cursor>;

const BASE64URL = { alphabet: "base64url", omitPadding: true } as const;

function listName({ table, order }: Listing): string {
  return `${table} ${order}`;
}

function decodeCursor(listing: Listing, text: string): Cursor {
  try {
    const json: unknown = JSON.parse(new TextDecoder().decode(Uint8Array.fromBase64(text, BASE64URL)));
    return Cursor.refine((cursor) => cursor.list === listName(listing)).parse(json);
  } catch {
    throw badCursor();
  }
}

interface Row {
  rank: number;
  id: string;
  /** Null for a row that is past the end of the page. */
  body: string | null;
}

function encodeCursor(listing: Listing, { rank, id }: Pick<Row, "rank" | "id">, backward: boolean): string {
  const cursor: Cursor = { v: 1, list: listName(listing), backward, rank, id };
  return new TextEncoder().encode(JSON.stringify(cursor)).toBase64(BASE64URL);
}

export function pageAfterRow(listing: Listing, row: Pick<Row, "rank" | "id">): string {
  return encodeCursor(listing, row, false);
}

/** The `FROM` and `WHERE` of a query for the listing's rows. */
function rowsOf({ table, through, index, conditions = [] }: Listing, first: Statement = ["TRUE"]): Statement {
  const indexed = index ? `${table} INDEXED BY ${index}` : table;
  const source = through ? `${through} CROSS JOIN ${table} USING (namespace, id, created_at)` : indexed;
  const all: Statement[] = [first, [table === "namespaces" ? "TRUE" : "namespace = $namespace"], ...conditions];
  const sql = `FROM ${source} WHERE ${all.map(([condition]) => condition).join(" AND ")}`;
  return [sql, ...all.flatMap(([, ...values]) => values)];
}

/** How many rows each listing has, up to `most`. */
export async function countRows(store: Store, listings: Listing[], most: number): Promise<number[]> {
  const statements = listings.map((listing): Statement => {
    const [rows, ...values] = rowsOf(listing);
    return [`SELECT count(*) AS count FROM (SELECT 1 ${rows} LIMIT ?)`, ...values, most];
  });
  return (await store.transact<{ count: number }>(statements)).map(({ results }) => results[0]?.count ?? 0);
}

/** Finds one row more than the limit, walking away from the cursor. Only the bodies that fit in a page are read. */
function pageStatement(listing: Listing, limit: number, cursor: Cursor | undefined): Statement {
  const { table, sortColumn } = listing;
  const ascending = (listing.order === "asc") !== (cursor?.backward ?? false);
  const order = ascending ? "ORDER BY rank, id" : "ORDER BY rank DESC, id DESC";
  const past: Statement = cursor
    ? [`(${sortColumn}, id) ${ascending ? ">" : "<"} (?, ?)`, cursor.rank, cursor.id]
    : ["TRUE"];
  // The cursor's bound goes first: SQLite seeks by the first bound on a column, and would otherwise scan all earlier
  // pages.
  const [rows, ...values] = rowsOf(listing, past);
  const sql = `
    SELECT rank, id, format, CASE WHEN row_number() OVER so_far <= ? AND sum(body_bytes) OVER so_far <= ?
      THEN (SELECT body FROM ${table} WHERE rowid = place) END AS body
    FROM (
      SELECT ${table}.rowid AS place, ${sortColumn} AS rank, id, format, body_bytes ${rows} ${order} LIMIT ?
    )
    WINDOW so_far AS (${order}) ${order}`;
  return [sql, limit, LIMITS.pageBytes, ...values, limit + 1];
}

export async function readTwoWayPage<Item>(
  store: Store,
  listing: Listing,
  request: PageRequest,
): Promise<Page<Item> & { prev_page: string | null }> {
  const cursor = request.page === undefined ? undefined : decodeCursor(listing, request.page);
  const found = await store.select<Row>(...pageStatement(listing, request.limit, cursor));
  const rows = found.filter((row): row is Row & { body: string } => row.body !== null);
  const hasMore = rows.length < found.length;
  const [hasPrevious, hasNext] = cursor?.backward ? [hasMore, true] : [cursor !== undefined, hasMore];
  if (cursor?.backward) rows.reverse();
  const [first, last] = [rows[0], rows.at(-1)];
  return {
    data: rows.map((row) => JSON.parse(row.body) as Item),
    next_page: hasNext && last ? encodeCursor(listing, last, false) : null,
    prev_page: hasPrevious && first ? encodeCursor(listing, first, true) : null,
  };
}

export async function readPage<Item>(store: Store, listing: Listing, request: PageRequest): Promise<Page<Item>> {
  const { data, next_page } = await readTwoWayPage<Item>(store, listing, request);
  return { data, next_page };
}

/** A page of a table's rows that meet the conditions. */
export function newestFirst<Item>(
  store: Store,
  table: Listing["table"],
  request: PageRequest,
  conditions?: Statement[],
): Promise<Page<Item>> {
  return readPage(store, { table, sortColumn: "created_at", order: "desc", conditions }, request);
}
