import { globSync, readFileSync } from "node:fs";
import { DatabaseSync, type StatementSync } from "node:sqlite";
import type { Database } from "../../src/store/sqlite.ts";

const PRODUCTION_ROW_BYTES = 2_000_000;

const sizeOf = (value) => (typeof value === "string" ? Buffer.byteLength(value) : (value?.byteLength ?? 8));
const toNode = (value) => (value instanceof ArrayBuffer ? new Uint8Array(value) : value);

function rowFromNode(found) {
  const row = {};
  for (const name in found) row[name] = found[name] instanceof Uint8Array ? found[name].slice().buffer : found[name];
  return row;
}

/** The bytes of each kind of database. A test may make hundreds, and to copy one takes a tenth as long as to migrate it. */
const migrated = new Map<string, Uint8Array | undefined>();

/** A database in memory, with the scripts of `migrations/KIND` applied. */
export function migratedSqlite(kind: string): DatabaseSync {
  const sqlite = new DatabaseSync(":memory:");
  sqlite.exec("PRAGMA temp_store = MEMORY");
  if (migrated.get(kind)) {
    sqlite.deserialize(migrated.get(kind));
    return sqlite;
  }
  const folder = new URL(`../../migrations/${kind}/`, import.meta.url);
  for (const name of globSync("*.sql", { cwd: folder }).toSorted())
    sqlite.exec(readFileSync(new URL(name, folder), "utf8"));
  // The first releases of Node 24 cannot make the copy.
  migrated.set(kind, sqlite.serialize?.());
  return sqlite;
}

/** Like `sqlite.prepare`, but it prepares each statement once. */
export function statementCache(sqlite: DatabaseSync) {
  const prepared = new Map<string, StatementSync>();
  return (statement: string) => {
    if (!prepared.has(statement)) prepared.set(statement, sqlite.prepare(statement));
    return prepared.get(statement);
  };
}

/** An object's migrated database in memory. It refuses the rows that production refuses. */
export function memoryDatabase(kind = "session"): Database {
  const prepare = statementCache(migratedSqlite(kind));
  return {
    query(statement, ...values) {
      if (values.length > 100) throw new Error("too many SQL variables");
      if (values.reduce((sum, value) => sum + sizeOf(value), 0) > PRODUCTION_ROW_BYTES)
        throw new Error("SQLITE_TOOBIG");
      return prepare(statement)
        .all(...values.map(toNode))
        .map(rowFromNode);
    },
    transaction(work) {
      prepare("SAVEPOINT work").run();
      try {
        return work();
      } catch (error) {
        prepare("ROLLBACK TO work").run();
        throw error;
      } finally {
        prepare("RELEASE work").run();
      }
    },
  };
}
