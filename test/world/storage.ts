import { Log } from "../../src/core/log/log.ts";
import { memoryDatabase } from "../support/database.ts";
import { logStore, openLog } from "../support/log.ts";
import { ALARM_TABLE } from "./alarm.ts";

/** An object's SQLite, in which a kill may undo whatever was written since the last sync. */
export class VolatileStorage {
  readonly database = memoryDatabase();
  #folded: { seq: number; log: Log } | null = null;

  constructor() {
    this.database.query(ALARM_TABLE);
    this.database.query("SAVEPOINT unsynced");
  }

  /** The log as an object that woke now would read it. Only what is new since the last look is folded. */
  get log() {
    const [{ seq }] = this.database.query("SELECT MAX(seq) AS seq FROM log");
    if (this.#folded?.seq !== seq) {
      const [store, before] = [logStore(this.database), this.#folded];
      if (before?.seq && before.seq < seq) store.loadSnapshot = () => before.log.state;
      this.#folded = { seq, log: openLog(this.database, store) };
    }
    return this.#folded.log;
  }

  sync() {
    this.database.query("RELEASE unsynced");
    this.database.query("SAVEPOINT unsynced");
  }

  loseUnsynced() {
    this.database.query("ROLLBACK TO unsynced");
    this.#folded = null;
  }
}
