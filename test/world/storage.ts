import { memoryDatabase } from "../support/database.ts";

/** An object's SQLite, in which a kill may undo whatever was written since the last sync. */
export class VolatileStorage {
  readonly database = memoryDatabase();

  constructor() {
    this.database.query("CREATE TABLE alarms (task TEXT PRIMARY KEY, at INTEGER)");
    this.database.query("SAVEPOINT unsynced");
  }

  sync() {
    this.database.query("RELEASE unsynced");
    this.database.query("SAVEPOINT unsynced");
  }

  loseUnsynced() {
    this.database.query("ROLLBACK TO unsynced");
  }
}
