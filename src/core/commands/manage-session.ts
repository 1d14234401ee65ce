import type { Networking } from "../../protocol/environments.ts";
import { ApiError, noSuchSession } from "../../protocol/errors.ts";
import type { Tier } from "../../protocol/sandbox.ts";
import type { SessionAgent } from "../../protocol/sessions.ts";
import type { Log } from "../log/log.ts";
import { PRIMARY_THREAD } from "../log/records.ts";
import { type SessionState, statusOf } from "../log/state.ts";
import type { Prompt } from "../ports/model.ts";
import type { NewSession } from "../ports/session.ts";

export type PromptBuilder = (agent: SessionAgent, tier: Tier, networking: Networking, hasVaults: boolean) => Prompt;

export function createSession(
  log: Log,
  id: string,
  { agent, environment, vaultIds, title, metadata, settings, budget, origin }: NewSession,
  { tiers, buildPrompt }: { tiers: readonly [Tier, ...Tier[]]; buildPrompt: PromptBuilder },
): void {
  const promptTier = environment.settings.tier ?? tiers[0];
  if (!tiers.includes(promptTier)) {
    const problem = `its belay.tier is ${promptTier}, but this deployment has only: ${tiers.join(", ")}`;
    throw new ApiError(400, `environment_id: ${problem}.`);
  }
  const prompt = buildPrompt(agent, promptTier, environment.networking, vaultIds.length > 0);
  const config = { id, agent, environment, vaultIds, title, metadata, settings, budget, prompt, promptTier, origin };
  const record = { type: "session.created", config } as const;
  // Times never go back, and the entries that a fork is about to copy are older than it.
  if (origin) log.adopt([{ seq: 1, at: 0, thread: PRIMARY_THREAD, record }]);
  else log.append([record]);
}

export function archiveSession(log: Log): void {
  refuseIfRunning(log.state, "archive it");
  if (log.state.archivedAt === null) log.append([{ type: "session.archived" }]);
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
