export type SqlValue = string | number | ArrayBuffer | null;

/** The part of a Durable Object's SQLite that Belay uses. */
export interface Database {
  /** Runs one statement and returns all its rows. */
  query<Row extends Record<string, SqlValue>>(statement: string, ...values: SqlValue[]): Row[];
  /** All of `work` is stored, or, if it throws, none. Transactions may nest. */
  transaction<T>(work: () => T): T;
}

export function objectDatabase(storage: DurableObjectStorage): Database {
  return {
    query: <Row extends Record<string, SqlValue>>(statement: string, ...values: SqlValue[]) =>
      storage.sql.exec<Row>(statement, ...values).toArray(),
    transaction: (work) => storage.transactionSync(work),
  };
}
