import { backoffMs } from "../core/policy/retry.ts";
import type { Clock } from "../core/ports/clock.ts";
import { messageOf } from "../core/ports/faults.ts";
import { LIMITS } from "../limits.ts";
import type { Database } from "../storage/database.ts";

/** Delivers an item, reading what to send from the log. It may be called again for the same item. */
type Delivery<Topic> = (topic: Topic, key: string) => Promise<void>;

/**
 * Work that must reach the outside, but that nothing waits for. An item commits with the records that cause it, and is
 * tried until it is delivered. Items with the same topic and key merge into one.
 */
export class Outbox<Topic extends string> {
  readonly #database: Database;
  readonly #clock: Clock;
  readonly #delivery: Delivery<Topic>;
  /** Deliveries of a topic never overlap, so an older one cannot land after a newer. */
  readonly #busy = new Map<Topic, Promise<void>>();

  constructor(database: Database, clock: Clock, delivery: Delivery<Topic>) {
    this.#database = database;
    this.#clock = clock;
    this.#delivery = delivery;
  }

  /** An item that is failing keeps its time, so a busy session does not hammer a service that is down. */
  enqueue(topic: Topic, key = "", delayMs = 0): void {
    const upsert = "INSERT INTO outbox VALUES (?, ?, 1, 0, ?) ON CONFLICT DO UPDATE SET revision = revision + 1";
    this.#database.query(upsert, topic, key, this.#clock.now() + delayMs);
  }

  /** Ends the backoff of a topic's items, because something has come to wait for them. */
  hurry(topic: Topic): void {
    this.#database.query("UPDATE outbox SET due_at = min(due_at, ?) WHERE topic = ?", this.#clock.now(), topic);
  }

  has(topic: Topic, key: string): boolean {
    return this.#database.query("SELECT 1 FROM outbox WHERE topic = ? AND key = ?", topic, key).length > 0;
  }

  cancel(topic: Topic, key: string): void {
    this.#database.query("DELETE FROM outbox WHERE topic = ? AND key = ?", topic, key);
  }

  dueAt(): number | null {
    return this.#database.query<{ at: number | null }>("SELECT MIN(due_at) AS at FROM outbox")[0]?.at ?? null;
  }

  /** Tries each item that is due, once. */
  async drain(): Promise<void> {
    const due = "SELECT DISTINCT topic FROM outbox WHERE due_at <= ?";
    await Promise.all(
      this.#database.query<{ topic: Topic }>(due, this.#clock.now()).map(({ topic }) => this.flush(topic)),
    );
  }

  /** Tries the due items of one topic, once. A failed delivery is put off, not thrown. */
  flush(topic: Topic): Promise<void> {
    const deliver = (): Promise<void> => this.#deliver(topic);
    const done = this.#busy.get(topic)?.then(deliver, deliver) ?? deliver();
    this.#busy.set(topic, done);
    return done;
  }

  async #deliver(topic: Topic): Promise<void> {
    const items = this.#database.query<{ key: string; revision: number; failures: number }>(
      "SELECT key, revision, failures FROM outbox WHERE topic = ? AND due_at <= ? ORDER BY due_at",
      topic,
      this.#clock.now(),
    );
    for (const { key, revision, failures } of items) {
      const run = (statement: string, ...values: number[]): unknown =>
        this.#database.query(`${statement} AND topic = ? AND key = ?`, ...values, topic, key);
      const retryAt = this.#clock.now() + backoffMs(failures, LIMITS.outboxBackoffMs, this.#clock.random());
      // It counts as failed until it has succeeded, so that one which kills the object backs off like any other.
      run("UPDATE outbox SET failures = failures + 1, due_at = ? WHERE true", retryAt);
      try {
        await this.#delivery(topic, key);
        run("DELETE FROM outbox WHERE revision = ?", revision);
        run("UPDATE outbox SET failures = 0, due_at = ? WHERE revision > ?", this.#clock.now(), revision);
      } catch (error) {
        console.warn(
          JSON.stringify({ message: "A delivery failed and will be retried.", topic, cause: messageOf(error) }),
        );
      }
    }
  }
}
