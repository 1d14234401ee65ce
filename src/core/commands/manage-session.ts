import { ApiError, noSuchSession } from "../../protocol/errors.ts";
import type { Tier } from "../../protocol/sandbox.ts";
import type { Log } from "../log/log.ts";
import { PRIMARY_THREAD } from "../log/records.ts";
import { type SessionState, statusOf, threadOf } from "../log/state.ts";
import { threadNamed } from "../log/threads.ts";
import type { PromptBuilder } from "../loop/ports.ts";
import { refuseImpossibleSetup } from "../policy/setup-needs.ts";
import type { NewSession } from "../ports/session.ts";

export function createSession(
  log: Log,
  id: string,
  { initialEvents: _events, ...plan }: NewSession,
  { tiers, buildPrompt }: { tiers: readonly [Tier, ...Tier[]]; buildPrompt: PromptBuilder },
): void {
  const promptTier = plan.environment.settings.tier ?? tiers[0];
  if (!tiers.includes(promptTier)) {
    const problem = `its belay.tier is ${promptTier}, but this deployment has only: ${tiers.join(", ")}`;
    throw new ApiError(400, `environment_id: ${problem}.`);
  }
  refuseImpossibleSetup(plan, promptTier);
  const session = { ...plan, id, promptTier };
  const config = { ...session, prompt: buildPrompt(plan.agent, session) };
  const record = { type: "session.created", config } as const;
  // Times never go back, and the entries that a fork is about to copy are older than it.
  if (plan.origin) log.adopt([{ seq: 1, at: 0, thread: PRIMARY_THREAD, record }]);
  else log.append([record]);
}

export function archiveSession(log: Log): void {
  refuseIfRunning(log.state, "archive it");
  if (log.state.archivedAt === null) log.append([{ type: "session.archived" }]);
}

export function archiveThread(log: Log, threadId: string): void {
  refuseIfArchived(log.state);
  const thread = threadNamed(log.state, threadId);
  const { task, archivedAt } = threadOf(log.state, thread);
  if (thread === PRIMARY_THREAD)
    throw new ApiError(400, "The primary thread ends only with its session. Archive that.");
  if (task !== null)
    throw new ApiError(409, "The thread has work. Wait until it is done, or send it a user.interrupt.");
  if (archivedAt === null) log.append([{ type: "thread.archived" }], thread);
}

export function deleteSession(log: Log): void {
  refuseIfRunning(log.state, "delete it");
  log.append([{ type: "session.deleted" }]);
}

export function refuseIfArchived(state: SessionState): void {
  if (state.archivedAt !== null) throw new ApiError(409, "The session is archived, so it can only be read.");
}

export function refuseUnlessIdle(state: SessionState, action: string): void {
  if (state.deleted) throw noSuchSession();
  refuseIfArchived(state);
  refuseIfRunning(state, action);
}

export function refuseIfRunning(state: SessionState, action: string): void {
  const status = statusOf(state);
  if (status !== "running" && status !== "rescheduling") return;
  throw new ApiError(409, `The session is ${status}. To ${action}, wait until it is idle or send a user.interrupt.`);
}
