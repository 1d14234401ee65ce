// All that a trigger's object does. Each outside thread has two topics in the outbox, one for its deliveries and one
// for its replies, so it keeps its order and waits for no other.

import pLimit from "p-limit";
import { isId } from "../../core/ids.ts";
import { LIMITS } from "../../limits.ts";
import { logLine } from "../../logging.ts";
import { Outbox } from "../../runtime/outbox.ts";
import type { AlarmTask } from "../../runtime/tasks.ts";
import { retryOnConflict } from "../../store/once.ts";
import { keyRevoked, liveKey } from "../runs/key.ts";
import { NEXT, Wakeups } from "../runs/wakeups.ts";
import { contextOf } from "./context.ts";
import { Dispatcher, type DispatcherParts } from "./dispatcher.ts";
import { type DeliveryQuery, Inbox } from "./inbox.ts";
import type { TriggerPlatform, TriggerPorts } from "./ports.ts";
import { Replies } from "./replies.ts";
import { findTrigger, pauseItself, sourceOf, type StoredTrigger } from "./rows.ts";
import type { TriggerDelivery, TriggerDeliveryPage } from "./schemas.ts";
import type { Arrival, Source } from "./source.ts";

const DELIVER = "deliver ";
const REPLY = "reply ";
/** Each item is the topic to wake when the item is due. */
const LATER = "later";
const CATCH_UP = "catch_up";

/** A sender may list a failed delivery this long after it, and its clock may be behind. */
const LISTING_LAG_MS = 15 * 60_000;

/** Cloudflare lets an object wait for six answers at once. */
const LANES = { deliveries: 4, replies: 2 };

export class TriggerHost {
  readonly tasks: { review: Wakeups; outbox: AlarmTask };
  readonly #ports: TriggerPorts;
  readonly #platform: TriggerPlatform;
  readonly #inbox: Inbox;
  readonly #replies: Replies;
  readonly #outbox: Outbox;
  readonly #parts: DispatcherParts;
  readonly #delivering = pLimit(LANES.deliveries);
  readonly #replying = pLimit(LANES.replies);

  constructor(ports: TriggerPorts, platform: TriggerPlatform) {
    const { id, database, clock } = platform;
    this.#ports = ports;
    this.#platform = platform;
    const inbox = (this.#inbox = new Inbox(database));
    this.#replies = new Replies(platform);
    this.#outbox = new Outbox(database, clock, (topic, key) => this.#work(topic, key), { owner: { trigger_id: id } });
    this.tasks = {
      review: new Wakeups(id, database, () => this.#review()),
      outbox: { dueAt: () => this.#outbox.dueAt(), run: () => this.#outbox.drain() },
    };
    this.#parts = {
      ports,
      platform,
      inbox,
      context: (stored, thread) => contextOf(ports, platform, inbox, stored, thread),
      reply: ({ trigger }, news, { key, delivery, reply_to }) => {
        const recipient = { thread: key, delivery, reply_to, sessionId: inbox.thread(key)?.session_id ?? null };
        if (this.#replies.add(trigger, news, recipient)) this.#outbox.enqueue(REPLY + key);
      },
      wake: (thread) => this.#outbox.enqueue(DELIVER + thread),
    };
  }

  /** The delivery commits with the work that it causes. One that was fetched late keeps its time, so a stop covers it. */
  receive(arrival: Arrival, sentAt = this.#platform.clock.now()): TriggerDelivery {
    const { database, clock } = this.#platform;
    return database.transaction(() => {
      const delivery = this.#inbox.add(arrival, sentAt);
      if (delivery.status === "waiting") this.#parts.wake(delivery.thread ?? delivery.id);
      if (this.tasks.review.dueAt() === null) this.tasks.review.add(NEXT, clock.now() + LIMITS.deliveryPollMs);
      return delivery;
    });
  }

  list(query: DeliveryQuery): TriggerDeliveryPage {
    return this.#inbox.list(query);
  }

  /** A session that has something to report gives its id as the reason. */
  wakeFor(reason: string, dueAt: number): void {
    if (!isId("sesn", reason)) return this.tasks.review.add(reason, dueAt);
    const thread = this.#inbox.threadOf(reason);
    if (thread) this.#parts.wake(thread.key);
  }

  /** The trigger may have changed, so whatever waits gets another look. */
  async #review(): Promise<number | null> {
    const stored = await this.#load();
    for (const { thread } of this.#inbox.overtaken(stored?.stoppedAt ?? 0)) this.#parts.wake(thread);
    this.#outbox.hurry(LATER);
    const now = this.#platform.clock.now();
    const pruneAt = this.#inbox.prune(now);
    if (!stored || !this.#missedBy(stored)) return pruneAt;
    this.#outbox.enqueue(CATCH_UP);
    return now + LIMITS.deliveryPollMs;
  }

  #missedBy({ trigger }: StoredTrigger): Source["missed"] {
    const source = sourceOf(this.#ports.sources, trigger.source);
    return trigger.archived_at === null ? source.missed?.bind(source) : undefined;
  }

  /** Fetches what the sender could not deliver. After a failure, the next review goes on from the same place. */
  async #catchUp(): Promise<void> {
    const stored = await this.#load();
    const missed = stored && this.#missedBy(stored);
    if (!missed) return;
    const now = this.#platform.clock.now();
    const since = Math.max(this.#inbox.caughtUpUntil(), now - LIMITS.deliveryWaitMs);
    const listedUntil = now - LISTING_LAG_MS;
    for await (const { sentAt, arrival } of missed(since, this.#parts.context(stored, ""))) {
      if (arrival) this.receive(arrival, sentAt);
      this.#inbox.noteCaughtUp(Math.min(sentAt, listedUntil));
    }
    this.#inbox.noteCaughtUp(listedUntil);
  }

  /** Pauses the trigger if its key is revoked. If it has gone with its namespace, so does all that is stored here. */
  #load(): Promise<StoredTrigger | null> {
    const { store } = this.#ports;
    const { id, clock } = this.#platform;
    return retryOnConflict(async () => {
      const stored = await findTrigger(store, id);
      if (!stored) this.#inbox.erase();
      if (stored?.trigger.status !== "active" || stored.trigger.archived_at !== null) return stored;
      if (await liveKey(store, stored.trigger.key_id)) return stored;
      await pauseItself(store, stored, keyRevoked(stored.trigger.key_id), clock.now());
      return findTrigger(store, id);
    });
  }

  async #work(topic: string, key: string): Promise<void> {
    if (topic === LATER) return this.#outbox.enqueue(key);
    if (topic === CATCH_UP) {
      const fields = { trigger_id: this.#platform.id };
      return this.#catchUp().catch((error: unknown) =>
        logLine("warn", "Missed deliveries were not read.", fields, error),
      );
    }
    const delayMs = await (topic.startsWith(DELIVER)
      ? this.#delivering(() => this.#deliver(topic.slice(DELIVER.length)))
      : this.#replying(() => this.#reply(topic.slice(REPLY.length))));
    this.#outbox.cancel(LATER, topic);
    if (delayMs === 0) this.#outbox.enqueue(topic);
    else if (delayMs !== null) this.#outbox.enqueue(LATER, topic, delayMs);
  }

  async #deliver(thread: string): Promise<number | null> {
    const stored = await this.#load();
    if (!stored) return null;
    try {
      return await new Dispatcher(this.#parts, stored, thread).run();
    } finally {
      const next = this.#inbox.workingSessions() < stored.trigger.max_working_sessions && this.#inbox.firstInLine();
      if (typeof next === "string") this.#parts.wake(next);
    }
  }

  async #reply(thread: string): Promise<number | null> {
    const stored = await this.#load();
    if (stored?.trigger.archived_at === null) {
      const source = sourceOf(this.#ports.sources, stored.trigger.source);
      return this.#replies.post(source, this.#parts.context(stored, thread));
    }
    this.#replies.abandon(thread, "The trigger was archived.");
    return null;
  }
}
