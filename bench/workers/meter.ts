// Counts rows written as Cloudflare bills them: SQLite's own count, indexes included, and one for each key or alarm.

import type { Held, Written } from "../support/workload.ts";

const TABLE = /(?:INTO|UPDATE|DELETE FROM)\s+(\w+)/i;

const total: Written = { rows: 0, tables: {} };
/** A cursor's count is final only once it has been read, so each is added when the next is opened. */
let last: { statement: string; cursor: { rowsWritten: number } } | null = null;

function add(table: string, rows: number): void {
  total.rows += rows;
  total.tables[table] = (total.tables[table] ?? 0) + rows;
}

export function written(): Written {
  if (last?.cursor.rowsWritten) add(TABLE.exec(last.statement)?.[1] ?? "schema", last.cursor.rowsWritten);
  last = null;
  return total;
}

function countCalls(target: object, methods: string[], table: string): void {
  for (const method of methods) {
    const original = Reflect.get(target, method).bind(target);
    Reflect.set(target, method, (...args: unknown[]) => {
      add(table, 1);
      return original(...args);
    });
  }
}

/** Call before anything else uses the object's storage. */
export function metered(ctx: DurableObjectState): DurableObjectState {
  const { storage } = ctx;
  const exec = storage.sql.exec.bind(storage.sql);
  storage.sql.exec = <Row extends Record<string, SqlStorageValue>>(statement: string, ...values: unknown[]) => {
    written();
    const cursor = exec<Row>(statement, ...values);
    last = { statement, cursor };
    return cursor;
  };
  countCalls(storage, ["setAlarm", "deleteAlarm"], "alarm");
  for (const keys of [storage, storage.kv]) countCalls(keys, ["put", "delete"], "keys");
  return ctx;
}

export async function heldBy({ storage }: DurableObjectState): Promise<Held> {
  return { databaseBytes: storage.sql.databaseSize, alarm: await storage.getAlarm() };
}
