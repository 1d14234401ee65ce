import { globSync, readFileSync } from "node:fs";
import { DatabaseSync, type StatementSync } from "node:sqlite";

const MIGRATIONS = new URL("../../migrations/d1/", import.meta.url);

/** The bytes of a migrated database. A test may make hundreds, and to copy one takes a tenth as long as to migrate it. */
let migrated: Uint8Array | undefined;

function migratedDatabase(): DatabaseSync {
  const sqlite = new DatabaseSync(":memory:");
  sqlite.exec("PRAGMA temp_store = MEMORY");
  if (migrated) sqlite.deserialize(migrated);
  else
    for (const name of globSync("*.sql", { cwd: MIGRATIONS }).toSorted())
      sqlite.exec(readFileSync(new URL(name, MIGRATIONS), "utf8"));
  // The first releases of Node 24 cannot make the copy.
  migrated ??= sqlite.serialize?.();
  return sqlite;
}

/** The part of D1 that the catalogue uses, on SQLite in memory. */
export class MemoryD1 {
  readonly sqlite = migratedDatabase();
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
