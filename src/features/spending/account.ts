// Leases one session's allowance from the caps of its key and namespace. Its lease is known only in memory, so after a kill it asks again.

import pLimit from "p-limit";
import { resumeThreads } from "../../core/commands/update-session.ts";
import { haltOf } from "../../core/log/phase.ts";
import { PRIMARY_THREAD } from "../../core/log/records.ts";
import { primaryOf, type SessionState, statusOf, threadOf } from "../../core/log/state.ts";
import { assignmentOf } from "../../core/log/tasks.ts";
import type { Need } from "../../core/policy/budget.ts";
import { backoffMs } from "../../core/policy/retry.ts";
import { LIMITS } from "../../limits.ts";
import { logLine } from "../../logging.ts";
import type { FeatureStep, Services } from "../../runtime/parts.ts";
import { untilAborted, within } from "../../util/deadline.ts";
import { reportUsage } from "../usage/report.ts";
import { nextMidnight } from "../usage/tally.ts";
import { committedUsd, type Grant, planGrant } from "./grant.ts";
import { type Cap, dropLease, type Holder, readBalances, readCaps, takeLease } from "./leases.ts";
import { spendingOf } from "./state.ts";

declare module "../../runtime/parts.ts" {
  interface Platform {
    /** Asks the fleet's object, which needs no D1, whether one of those keys or namespaces has been given a cap. */
    isAnyCapped: (owners: string[]) => Promise<boolean>;
  }
}

type Refusal = Extract<Grant, { type: "refusal" }>;

const D1_UNREACHABLE: Refusal = {
  type: "refusal",
  message: "The count of spending is out of reach in D1. The session goes on when that answers.",
  isHeld: true,
};
const OVERTAKEN: Refusal = {
  type: "refusal",
  message: "Other sessions took the room under the spend_limit first. The session goes on when there is room.",
  isHeld: true,
};

function isPaused(state: SessionState): boolean {
  if (state.deleted || state.archivedAt !== null || haltOf(primaryOf(state))) return false;
  return state.threads.some(
    ({ phase }, index) =>
      phase.type === "paused" &&
      phase.limit === "allowance" &&
      (index === PRIMARY_THREAD || assignmentOf(state, index)),
  );
}

function holderOf({ log, platform }: Services): Holder {
  return { sessionId: platform.id, keyId: log.state.config.keyId ?? "" };
}

function noteCapped({ log }: Services, isCapped: boolean): void {
  if (isCapped !== spendingOf(log.state).isCapped && !log.state.deleted)
    log.append([{ type: "caps.changed", isCapped }]);
}

/** A free model needs no room. */
function isFree({ cost }: Need): boolean {
  return cost?.fullUsd === 0;
}

export class Account {
  /** Its writes to D1 must not overtake each other. */
  readonly #inTurn = pLimit(1);
  /** Under no cap, the ceiling is infinite, and D1 has no row for it. */
  #lease: { ceilingUsd: number; until: number; isShort: boolean } | null = null;
  #returnAfter = 0;
  #recheckAt = 0;

  /** What the call that is about to be made may reserve, or null if `obtain` must come first. */
  allow(session: Services, need: () => Need): number | null {
    const usd = this.#leftFor(session, need);
    // Only one call is cut short. There may be more room for the next.
    if (usd !== null && this.#lease) this.#lease.isShort = false;
    return usd;
  }

  /** A turn must see a cap that was set while the session was idle. */
  beginTurn(): void {
    this.#lease = null;
  }

  /** Gets a lease for the call, or pauses the thread. It waits a while for room that others hold, and for D1. */
  async obtain(step: FeatureStep, need: () => Need): Promise<void> {
    const { log, clock, thread, signal } = step;
    const waitUntil = clock.now() + LIMITS.leaseWaitMs;
    for (let tries = 0; ; tries++) {
      const canWait = clock.now() < waitUntil;
      const ask = (): Promise<Refusal | null> => this.#inTurn(() => this.#ask(step, need, canWait));
      const refusal = await untilAborted(signal, ask).catch((error: unknown) => this.#failed(step, error, signal));
      if (!refusal || signal.aborted || haltOf(threadOf(log.state, thread))) return;
      if (!refusal.isHeld || !canWait) {
        this.#scheduleRecheck(step, refusal);
        const pause = { type: "limit.reached", limit: "allowance", message: refusal.message } as const;
        return void log.append([{ type: "caps.reached", need: need() }, pause], thread);
      }
      if (refusal === OVERTAKEN && tries === 0) continue;
      await clock.sleep(backoffMs(tries, LIMITS.leaseRetryMs, clock.random()), signal).catch(() => undefined);
    }
  }

  /** When a lease must be returned, or a paused session must check its caps again. */
  dueAt({ log }: Services): number | null {
    const at = Math.min(this.#returnAt(log.state), isPaused(log.state) ? this.#recheckAt : Infinity);
    return at === Infinity ? null : at;
  }

  runDue(session: Services): Promise<void> {
    const { log, clock } = session;
    return this.#inTurn(async () => {
      if (this.#returnAt(log.state) <= clock.now()) await this.#returnLease(session);
      if (this.#recheckAt <= clock.now()) await this.#resumeIfRoom(session);
    }).catch((error: unknown) => {
      this.#failed(session, error);
      this.#returnAfter = this.#recheckAt = clock.now() + LIMITS.heldLookMs;
    });
  }

  /** A cap has been set, changed or removed. It throws if D1 does. */
  review(session: Services): Promise<void> {
    return this.#inTurn(async () => {
      this.#lease = null;
      // Other sessions must see what this one spent under no cap.
      if ((await this.#readCaps(session)).length > 0) await reportUsage(session);
      if (this.#returnAt(session.log.state) < Infinity) await this.#returnLease(session);
      await this.#resumeIfRoom(session);
    });
  }

  /** A paused session refuses a message, so it must not do that for a cap that has been raised. */
  async beforeInput(session: Services): Promise<void> {
    if (!isPaused(session.log.state)) return;
    const look = (): Promise<void> => this.#inTurn(() => this.#resumeIfRoom(session));
    await within({ what: "A look at the caps", ms: LIMITS.capsReadMs }, look).catch(() => undefined);
  }

  #leftFor({ log, clock }: Services, need: () => Need): number | null {
    const lease = this.#lease;
    if (!lease || clock.now() >= lease.until) return null;
    if (lease.ceilingUsd === Infinity) return Infinity;
    const { cost } = need();
    const leftUsd = Math.max(0, lease.ceilingUsd - committedUsd(log.state));
    return cost && leftUsd >= (lease.isShort ? cost.leastUsd : cost.fullUsd) ? leftUsd : null;
  }

  async #ask(step: FeatureStep, need: () => Need, canWait: boolean): Promise<Refusal | null> {
    const { log, clock, platform, signal } = step;
    // Another thread may have got enough for both.
    if (signal.aborted || this.#leftFor(step, need) !== null) return null;
    this.#lease = null;
    const caps = await (spendingOf(log.state).isCapped ? this.#readCaps(step) : this.#readCapsIfUp(step));
    if (!caps?.length) {
      const until = clock.now() + (caps ? LIMITS.leaseMs : LIMITS.heldLookMs);
      this.#lease = { ceilingUsd: Infinity, until, isShort: false };
      return null;
    }
    if (isFree(need())) {
      this.#lease = { ceilingUsd: 0, until: clock.now() + LIMITS.leaseMs, isShort: false };
      return null;
    }

    const now = clock.now();
    const grant = await this.#plan(step, caps, need(), canWait, now);
    if (grant.type === "refusal") {
      // Sessions that wait for each other must hold nothing meanwhile.
      if (this.#returnAt(log.state) < Infinity) await this.#returnLease(step);
      return grant;
    }
    const { ceilingUsd, isShort } = grant;
    if (!spendingOf(log.state).mayHoldLease) log.append([{ type: "lease.asked" }]);
    if (!(await takeLease(platform.store, holderOf(step), caps, { ceilingUsd, seq: log.state.seq, now })))
      return OVERTAKEN;
    // It is counted against the day on which it was taken, so it ends with that day.
    this.#lease = { ceilingUsd, until: Math.min(clock.now() + LIMITS.leaseMs, nextMidnight(now)), isShort };
    return null;
  }

  async #plan(session: Services, caps: Cap[], need: Need, canWait: boolean, now: number): Promise<Grant> {
    await reportUsage(session);
    const balances = await readBalances(session.platform.store, holderOf(session), caps, now);
    return planGrant(session.log.state, balances, need, canWait);
  }

  async #readCaps(session: Services, signal?: AbortSignal): Promise<Cap[]> {
    const caps = await readCaps(session.platform.store, session.log.state.config.keyId);
    signal?.throwIfAborted();
    noteCapped(session, caps.length > 0);
    return caps;
  }

  /** A session that was under no cap does not depend on D1, unless the fleet's object knows that one has been set. */
  async #readCapsIfUp(session: Services): Promise<Cap[] | null> {
    const { platform } = session;
    const deadline = { what: "Reading the caps", ms: LIMITS.capsReadMs };
    const caps = await within(deadline, (signal) => this.#readCaps(session, signal)).catch(() => null);
    if (caps) return caps;
    const owners = [platform.store.namespace, holderOf(session).keyId];
    if (!(await within(deadline, () => platform.isAnyCapped(owners)).catch(() => false))) return null;
    noteCapped(session, true);
    return this.#readCaps(session);
  }

  /** A lease stays while a call counts on it. */
  #returnAt(state: SessionState): number {
    if (!spendingOf(state).mayHoldLease || state.threads.some(({ attempt }) => attempt)) return Infinity;
    const isInUse = statusOf(state) === "running" && this.#lease?.ceilingUsd !== Infinity;
    return Math.max(this.#returnAfter, (isInUse && this.#lease?.until) || 0);
  }

  async #returnLease(session: Services): Promise<void> {
    const { log, platform } = session;
    if (this.#lease?.ceilingUsd !== Infinity) this.#lease = null;
    await reportUsage(session);
    await dropLease(platform.store, platform.id, log.state.seq);
    log.append([{ type: "lease.returned" }]);
  }

  /** Lets a paused session go on, if there is room for the call at which it paused. */
  async #resumeIfRoom(session: Services): Promise<void> {
    const { log, clock, model } = session;
    const { need } = spendingOf(log.state);
    if (!need || !isPaused(log.state)) return;
    const caps = await this.#readCaps(session);
    const hasGotPrice = !need.cost && (await model.terms(need.model)).price !== null;
    const isUnbound = caps.length === 0 || hasGotPrice || isFree(need);
    const grant = isUnbound ? null : await this.#plan(session, caps, need, false, clock.now());
    if (grant?.type === "refusal") this.#scheduleRecheck(session, grant);
    else if (isPaused(log.state)) resumeThreads(log, clock.now());
  }

  #scheduleRecheck({ clock }: Services, { isHeld }: Refusal): void {
    const now = clock.now();
    this.#recheckAt = Math.min(now + (isHeld ? LIMITS.heldLookMs : LIMITS.pausedLookMs), nextMidnight(now));
  }

  #failed({ platform }: Services, error: unknown, signal?: AbortSignal): Refusal {
    if (!signal?.aborted) logLine("warn", "The count of spending is out of reach.", { session_id: platform.id }, error);
    return D1_UNREACHABLE;
  }
}
