// Caps on what the sessions of a namespace or a key spend together. A session leases an allowance for several calls.

import { statusOf } from "../../core/log/state.ts";
import { LIMITS } from "../../limits.ts";
import { perSession, type SessionFeature } from "../../runtime/parts.ts";
import { within } from "../../util/deadline.ts";
import { Account } from "./account.ts";
import { readCaps } from "./leases.ts";
import { foldSpending, SPENDING_RECORDS } from "./state.ts";

export const accountOf = perSession(() => new Account());

export const spending: SessionFeature = {
  records: SPENDING_RECORDS,
  fold: foldSpending,

  async beforeCreate({ platform }, { keyId }) {
    const read = within({ what: "Reading the caps", ms: LIMITS.capsReadMs }, () => readCaps(platform.store, keyId));
    const caps = await read.catch(() => null);
    return { spec: { startsCapped: caps?.length === 0 ? undefined : true } };
  },
  beforeInput: (session) => accountOf(session.platform).beforeInput(session),

  allowance(step, need) {
    const account = accountOf(step.platform);
    return account.allow(step, need) ?? { type: "detour", run: () => account.obtain(step, need) };
  },
  committing({ log, platform }, before) {
    if (before && statusOf(before) === "idle" && statusOf(log.state) !== "idle") accountOf(platform).beginTurn();
  },
  tasks(session) {
    const account = accountOf(session.platform);
    return { spending: { dueAt: () => account.dueAt(session), run: () => account.runDue(session) } };
  },
};
