import { migratedSqlite, statementCache } from "../support/database.ts";

/** The part of D1 that the catalogue uses, on SQLite in memory. */
export class MemoryD1 {
  readonly sqlite = migratedSqlite("d1");
  readonly #statement = statementCache(this.sqlite);

  prepare(sql: string) {
    return { bind: (...values) => ({ sql, values }) };
  }

  async batch(statements) {
    this.sqlite.exec("SAVEPOINT batch");
    try {
      return statements.map(({ sql, values }) => ({ results: this.#statement(sql).all(...values), meta: {} }));
    } catch (error) {
      this.sqlite.exec("ROLLBACK TO batch");
      throw error;
    } finally {
      this.sqlite.exec("RELEASE batch");
    }
  }
}
