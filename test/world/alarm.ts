import type { Alarm } from "../../src/runtime/background-work.ts";

export class Killed extends Error {}

export const ALARM_TABLE = "CREATE TABLE alarm (at INTEGER)";

/** Plays the part of an object's alarm: a time in its database, at which the object is woken. */
export class FakeAlarm {
  #timer;

  /** `wake` starts the object if need be, and returns its `BackgroundWork`. */
  readonly database: () => { query };
  readonly wake: () => { ring(): void };

  constructor(database: () => { query }, wake: () => { ring(): void }) {
    this.database = database;
    this.wake = wake;
  }

  get at(): number | null {
    return this.database().query("SELECT at FROM alarm")[0]?.at ?? null;
  }

  /** For one life of the object. What its tasks throw goes to `errors`. */
  portFor(isAlive: () => boolean, errors: unknown[]): Alarm {
    return {
      set: (time) => {
        if (!isAlive()) throw new Killed();
        this.store(time);
      },
      report: (_message, error) => isAlive() && errors.push(error),
    };
  }

  store(time: number | null) {
    this.database().query("DELETE FROM alarm");
    if (time !== null) this.database().query("INSERT INTO alarm VALUES (?)", Math.ceil(time));
    this.arm();
  }

  arm() {
    this.disarm();
    const { at } = this;
    if (at !== null) this.#timer = setTimeout(() => this.ring(), Math.max(1, at - Date.now()));
  }

  disarm() {
    clearTimeout(this.#timer);
    this.#timer = undefined;
  }

  get isArmed() {
    return this.#timer !== undefined;
  }

  /** It is used up first, so an object that fails to set it again has none. */
  ring() {
    const background = this.wake();
    this.store(null);
    background.ring();
  }
}
