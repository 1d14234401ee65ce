// Takes one thread's deliveries to its session, in order. It first asks the session what has happened, so running again
// after a kill needs no special handling.

import { isNotFound, isRefusal, messageOf } from "../../core/errors.ts";
import type { Json } from "../../core/json.ts";
import { LIMITS } from "../../limits.ts";
import { wasDeleted } from "../../store/deleted-sessions.ts";
import { within } from "../../util/deadline.ts";
import type { Context } from "./context.ts";
import { boundedKey, type DeliveryRow, type Inbox, type ThreadRow } from "./inbox.ts";
import { DELIVERED, type Outcome, type ThreadReview } from "./index.ts";
import type { TriggerPlatform, TriggerPorts } from "./ports.ts";
import { messageText } from "./quote.ts";
import type { Outgoing } from "./replies.ts";
import { pauseItself, sourceOf, type StoredTrigger } from "./rows.ts";
import { type Admission, type Message, type News, RetryLater } from "./source.ts";

export interface DispatcherParts {
  ports: TriggerPorts;
  platform: TriggerPlatform;
  inbox: Inbox;
  context(stored: StoredTrigger, thread: string): Context;
  reply(stored: StoredTrigger, news: Outgoing, to: Pick<ThreadRow, "key" | "delivery" | "reply_to">): void;
  /** Schedules a look at that thread. */
  wake(thread: string): void;
}

const AGAIN = "It will be tried again: ";

const waiting = (reason: string): Outcome => ({ status: "waiting", reason });
const ignored = (reason: string): Outcome => ({ status: "ignored", reason });

const askedIn = ({ asked }: ThreadRow): Record<string, number> => JSON.parse(asked) as Record<string, number>;

/** What the trigger's own state makes of a delivery, whatever is in it. */
function verdictOn(delivery: DeliveryRow, { trigger, stoppedAt }: StoredTrigger, now: number): Outcome | null {
  if (trigger.archived_at !== null) return { status: "cancelled", reason: "The trigger was archived." };
  if (delivery.received_at <= stoppedAt) return { status: "cancelled", reason: "All sessions were stopped." };
  if (trigger.status === "paused" && trigger.paused_message === null) return ignored("The trigger is paused.");
  if (now - delivery.received_at >= LIMITS.deliveryWaitMs) {
    return { status: "failed", reason: `It waited too long. ${delivery.reason?.replace(AGAIN, "") ?? ""}`.trim() };
  }
  return trigger.status === "paused" ? waiting(`The trigger has paused itself. ${trigger.paused_message}`) : null;
}

/** A session that does not answer must not hold up the deliveries of other threads. */
function inTime<Value>(work: () => Promise<Value>): Promise<Value> {
  return within({ what: "Reaching the session", ms: LIMITS.handoverMs }, work);
}

export class Dispatcher {
  readonly #parts: DispatcherParts;
  readonly #inbox: Inbox;
  readonly #key: string;
  readonly #stored: StoredTrigger;

  constructor(parts: DispatcherParts, stored: StoredTrigger, key: string) {
    this.#parts = parts;
    this.#inbox = parts.inbox;
    this.#stored = stored;
    this.#key = key;
  }

  /** Settles at most one delivery. Returns how long until the thread needs another look, or null if it needs none. */
  async run(): Promise<number | null> {
    this.#inbox.leaveLine(this.#key);
    try {
      const obstacle = await this.#review();
      const delivery = this.#inbox.next(this.#key);
      if (!delivery) return null;
      const verdict = verdictOn(delivery, this.#stored, this.#now);
      if (!verdict && delivery.retry_at > this.#now) return delivery.retry_at - this.#now;
      const outcome = verdict ?? (await this.#attempt(delivery, obstacle));
      if (outcome) this.#record(delivery, outcome);
      if (outcome?.status === "waiting") return LIMITS.deliveryPollMs;
      return this.#inbox.next(this.#key) ? 0 : null;
    } catch (error) {
      return this.#putOff(error);
    }
  }

  /** After an error: settles a delivery that is cancelled or too old, or else throws to be retried with a backoff. */
  #putOff(error: unknown): number {
    const delivery = this.#inbox.next(this.#key);
    if (!delivery) throw error;
    const verdict = verdictOn({ ...delivery, reason: messageOf(error) }, this.#stored, this.#now);
    const isDoubtful = delivery.session_id !== null;
    if (verdict && verdict.status !== "waiting" && (!isDoubtful || verdict.status === "failed")) {
      this.#record(
        delivery,
        isDoubtful ? { ...verdict, reason: `Its session may have it. ${verdict.reason}` } : verdict,
      );
      return 0;
    }
    this.#record(delivery, waiting(AGAIN + messageOf(error)));
    if (!(error instanceof RetryLater)) throw error;
    this.#inbox.change(delivery, { retry_at: this.#now + error.delayMs });
    return error.delayMs;
  }

  get #now(): number {
    return this.#parts.platform.clock.now();
  }

  /** Catches up with the thread's session, and lets go of one that has ended. Returns why it takes no message now. */
  async #review(): Promise<string | null> {
    const { ports, platform } = this.#parts;
    const thread = this.#inbox.thread(this.#key);
    if (!thread) return null;
    const doubtful = this.#inbox.doubtful(this.#key);
    const ids = doubtful.map(({ id }) => id);
    const asked = Object.keys(askedIn(thread));
    let review: ThreadReview;
    try {
      await this.#finishStop(thread);
      review = await inTime(() => ports.session(thread.session_id).reviewThread(thread.seq, ids, asked));
    } catch (error) {
      if (!isNotFound(error)) throw error;
      this.#inbox.changeThread(thread, { is_working: 0 });
      if (!thread.is_created && !(await wasDeleted(ports.store, thread.session_id))) return null;
      // It may have had these, so another session must not get them.
      for (const delivery of doubtful)
        this.#record(delivery, { status: "cancelled", reason: "Its session was deleted." });
      this.#passOn(thread, { news: [], decisions: Object.fromEntries(asked.map((call) => [call, null])) });
      this.#inbox.closeThread(this.#key);
      return null;
    }
    platform.database.transaction(() => {
      for (const delivery of doubtful) {
        if (review.taken.includes(delivery.id)) this.#record(delivery, DELIVERED);
        else this.#inbox.change(delivery, { session_id: null });
      }
      for (const { id, reason } of review.unmet) this.#inbox.fail(id, reason, this.#now);
      this.#passOn(thread, review);
      this.#inbox.changeThread(thread, { is_created: 1, is_working: Number(review.isWorking), seq: review.seq });
    });
    if (review.hasMore) return this.#review();
    if (!review.isArchived) return review.obstacle;
    this.#inbox.closeThread(this.#key);
    return null;
  }

  /** A stop of all sessions spares work that begins after it, and so misses a delivery that was then on its way. */
  async #finishStop({ session_id }: ThreadRow): Promise<void> {
    const { trigger, stoppedAt } = this.#stored;
    const by = { id: trigger.id, name: trigger.name };
    const [late] = this.#inbox.overtaken(stoppedAt, this.#key);
    if (late) await inTime(() => this.#parts.ports.session(session_id).stopDelivery(late.id, by));
  }

  /** Queues what the thread must be told, and keeps track of the approvals that it then shows as open. */
  #passOn(thread: ThreadRow, { news, decisions }: Pick<ThreadReview, "news" | "decisions">): void {
    const asked = askedIn(thread);
    for (const [call, decision] of Object.entries(decisions)) {
      const settlement = { type: "settlement", call, askedAt: asked[call] ?? 0, decision } as const;
      this.#parts.reply(this.#stored, { ...settlement, id: `${call}_settled` }, thread);
      delete asked[call];
    }
    for (const item of news) {
      if (item.type === "approval") asked[item.call] ??= this.#now;
      this.#parts.reply(this.#stored, item, thread);
    }
    this.#inbox.changeThread(thread, { asked: JSON.stringify(asked) });
  }

  /** Null if the delivery has moved to another thread. */
  async #attempt(delivery: DeliveryRow, obstacle: string | null): Promise<Outcome | null> {
    const { ports } = this.#parts;
    const thread = this.#inbox.thread(this.#key);
    // One that was admitted before need not trouble its source again while it cannot go on.
    const hold = delivery.reply_to === null ? null : this.#hold(delivery, obstacle);
    if (hold) return hold;

    const admission = await this.#admit(delivery);
    if ("status" in admission) return admission;
    if (admission.type === "ignored") return ignored(admission.reason);
    if (admission.type === "moved") return this.#move(delivery, boundedKey(admission.thread));
    if (!thread?.is_created && (delivery.kind !== "message" || admission.type === "approval")) {
      return ignored("Its thread has no session.");
    }
    if (admission.type === "message") {
      this.#inbox.change(delivery, { reply_to: JSON.stringify(admission.replyTo ?? null) });
      return this.#hold(delivery, obstacle) ?? this.#handOver(delivery, admission);
    }
    const { session_id } = thread as ThreadRow;
    const outcome = await inTime(() => ports.session(session_id).takeDecision(admission));
    this.#inbox.change(delivery, { session_id });
    return outcome;
  }

  async #admit({ data, started_at }: DeliveryRow): Promise<Admission | Outcome> {
    const source = sourceOf(this.#parts.ports.sources, this.#stored.trigger.source);
    const context = this.#parts.context(this.#stored, this.#key);
    if (started_at !== null) context.sessionId = null;
    return source.admit(JSON.parse(data ?? "null") as Json, context).catch(failedIfRefused);
  }

  #move(delivery: DeliveryRow, thread: string): Outcome | null {
    if (thread === this.#key) return { status: "failed", reason: "Its source moved it to the thread that it is in." };
    this.#inbox.change(delivery, { thread });
    this.#parts.wake(thread);
    return null;
  }

  /** What a message must wait for, if anything. */
  #hold(delivery: DeliveryRow, obstacle: string | null): Outcome | null {
    const { max_daily_sessions, max_working_sessions } = this.#stored.trigger;
    const thread = this.#inbox.thread(this.#key);
    if (obstacle !== null) return waiting(obstacle);
    if (!thread && this.#inbox.dailySessions(this.#now) >= max_daily_sessions) {
      const text = `The trigger has started ${max_daily_sessions} sessions in 24 hours, which is its max_daily_sessions.`;
      this.#tell(delivery, { type: "limit", text });
      return waiting(text);
    }
    if (thread?.is_working || this.#inbox.workingSessions() < max_working_sessions) return null;
    this.#inbox.change(delivery, { needs_room: 1 });
    return waiting(`${max_working_sessions} sessions are working, which is the trigger's max_working_sessions.`);
  }

  /** Call it in the same tick as `#hold`, so that no other thread takes the room in between. */
  async #handOver(delivery: DeliveryRow, message: Message): Promise<Outcome> {
    const { ports, platform } = this.#parts;
    const thread = this.#inbox.thread(this.#key) ?? this.#inbox.openThread(delivery, this.#now);
    this.#inbox.changeThread(thread, { is_working: 1, used_at: this.#now });
    if (message.notes) this.#parts.context(this.#stored, this.#key).notes.write(message.notes);
    await platform.sync();

    const files = await Promise.all((message.files ?? []).map((file) => ports.planFile(file))).catch(failedIfRefused);
    if (!Array.isArray(files)) return this.#backOut(files);
    const refusal = thread.is_created ? null : await this.#start(delivery, thread, message);
    if (refusal) return refusal;

    const { id, number, received_at: receivedAt, reply_to } = delivery;
    this.#inbox.changeThread(thread, { is_created: 1, delivery: number, reply_to: reply_to ?? "null" });
    this.#inbox.change(delivery, { session_id: thread.session_id });
    await platform.sync();
    const text = messageText(this.#stored.trigger.instructions, message.guidance, message.payload);
    const handover = { id, receivedAt, text, files, grading: this.#stored.trigger.outcome };
    const outcome = await inTime(() => ports.session(thread.session_id).takeDelivery(handover));
    if (outcome.status === "waiting") this.#inbox.change(delivery, { session_id: null });
    return outcome.status === "delivered" ? outcome : this.#backOut(outcome);
  }

  /** The session was counted as working, and the next review puts that right. */
  #backOut(outcome: Outcome): Outcome {
    this.#parts.wake(this.#key);
    return outcome;
  }

  async #start(delivery: DeliveryRow, thread: ThreadRow, { session = {} }: Message): Promise<Outcome | null> {
    const { ports } = this.#parts;
    const refusal = await inTime(() => ports.startSession(this.#stored.trigger, thread.session_id, session));
    if (!refusal) return null;
    this.#inbox.closeThread(this.#key);
    this.#inbox.change(delivery, { started_at: null });
    if (!refusal.isLasting) return { status: "failed", reason: `No session could be started: ${refusal.message}` };
    await pauseItself(ports.store, this.#stored, refusal.message, this.#now);
    return waiting(`The trigger has paused itself. ${refusal.message}`);
  }

  #record(delivery: DeliveryRow, outcome: Outcome): void {
    this.#inbox.record(delivery, outcome, this.#now);
    if (outcome.status === "failed") this.#tell(delivery, { type: "failure", text: outcome.reason ?? "" });
  }

  /** Only a sender who was admitted is told anything. */
  #tell({ id, number, reply_to }: DeliveryRow, news: News): void {
    if (reply_to === null) return;
    this.#parts.reply(
      this.#stored,
      { ...news, id: `${id}_${news.type}` },
      { key: this.#key, delivery: number, reply_to },
    );
  }
}

function failedIfRefused(error: unknown): Outcome {
  if (isRefusal(error)) return { status: "failed", reason: error.message };
  throw error;
}
