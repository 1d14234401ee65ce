// Who a session's threads are, and how its children are getting on.

import { ApiError } from "../../protocol/errors.ts";
import { rosterOf, type ThreadAgent } from "../../protocol/multiagent.ts";
import { threadId } from "./places.ts";
import type { SessionConfig } from "./records.ts";
import { isAtBound, type SessionState, statusOf, type ThreadState, threadOf } from "./state.ts";

/** The session's own agent first, then the others that it may delegate to. */
export function agentsOf({ agent }: Pick<SessionConfig, "agent">): ThreadAgent[] {
  return [agent, ...rosterOf(agent.multiagent).filter(({ id }) => id !== agent.id)];
}

/** A copy of the session's agent, with its instructions or with others, has the tools that the session has now. */
export function agentOf(state: SessionState, thread: number): ThreadAgent {
  const { agent } = state.config;
  const chosen = rosterOf(agent.multiagent)[threadOf(state, thread).origin?.roster ?? -1];
  return chosen && chosen.id !== agent.id ? chosen : agent;
}

export function threadName(state: SessionState, thread: number): string {
  return threadOf(state, thread).origin?.name ?? agentOf(state, thread).name;
}

/** The numbers of the threads that clients know of. */
export function threadNumbers({ threads }: SessionState): number[] {
  return threads.flatMap(({ origin }, index) => (origin || index === 0 ? [index] : []));
}

export function threadNamed(state: SessionState, id: string, refusal = noSuchThread): number {
  const thread = threadNumbers(state).find((index) => threadId(state.config.id, index) === id);
  if (thread === undefined) throw refusal();
  return thread;
}

function noSuchThread(): ApiError {
  return new ApiError(404, "The session has no thread with this id.");
}

/** `blocked` waits for the client, and `held` for a limit to be raised. */
export function progressOf(child: ThreadState): "working" | "blocked" | "held" | "done" {
  if (child.status !== "idle" || child.halt) return "working";
  if (child.calls.length > 0) return child.announced ? "blocked" : "working";
  if (child.owesReply) return "working";
  return child.held && !child.held.takesMessages ? "held" : "done";
}

/** Whether active time passes: while a job runs, and in a turn unless it only waits for subagents that wait themselves. */
export function isActive(state: SessionState): boolean {
  if (state.sandbox.jobs.length > 0 && !isAtBound(state)) return true;
  if (statusOf(state) !== "running") return false;
  const children = delegates(state);
  return children.length === 0 || children.some(({ status }) => status === "running");
}

/** The threads that have one of the primary thread's calls. */
export function delegates({ threads }: SessionState): ThreadState[] {
  return threads.filter(({ task }) => task !== null);
}
