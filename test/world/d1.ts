import type { StatementSync } from "node:sqlite";
import { migratedSqlite } from "../support/database.ts";

/** The part of D1 that the catalogue uses, on SQLite in memory. */
export class MemoryD1 {
  readonly sqlite = migratedSqlite("d1");
  readonly #prepared = new Map<string, StatementSync>();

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

  #statement(sql: string) {
    if (!this.#prepared.has(sql)) this.#prepared.set(sql, this.sqlite.prepare(sql));
    return this.#prepared.get(sql);
  }
}
