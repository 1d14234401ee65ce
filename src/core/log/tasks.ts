// Jobs and subagents share one life cycle: a call starts a task, which makes progress until a record ends it.

import { isInTurn, needsHigherLimit, threadStatus } from "./phase.ts";
import type { Entry } from "./records.ts";
import { isAtBound, type Job, type SessionState, statusOf, type Subagent, type Task, threadOf } from "./state.ts";

export function foldTasks(tasks: Task[], { record, thread: owner, at }: Entry): Task[] {
  const without = (hasEnded: (task: Task) => boolean): Task[] =>
    tasks.some(hasEnded) ? tasks.filter((task) => !hasEnded(task)) : tasks;
  switch (record.type) {
    case "job.started": {
      const { job: id, call, command, settledEffects } = record;
      return [...tasks, { kind: "job", call, owner, startedAt: at, id, command, settledEffects, saves: 0 }];
    }
    case "call.delegated":
      return [...tasks, { kind: "subagent", call: record.call, owner, startedAt: at, thread: record.to }];
    case "job.serving":
      return tasks.map((task) => (task.kind === "job" && task.id === record.job ? { ...task, serves: true } : task));
    case "job.stopping":
      return tasks.map((task) =>
        task.kind === "job" && task.id === record.job ? { ...task, stoppingSince: at } : task,
      );
    case "job.saving":
      return tasks.map((task) =>
        task.kind === "job" && record.jobs.includes(task.id) ? { ...task, saves: task.saves + 1 } : task,
      );
    case "job.ended":
      return without((task) => task.kind === "job" && task.id === record.job);
    case "call.finished":
      return without((task) => task.kind === "subagent" && task.call === record.call);
    case "session.forked":
    case "session.rewound":
      return [];
    default:
      return tasks;
  }
}

export function jobsOf({ tasks }: Pick<SessionState, "tasks">): Job[] {
  return tasks.filter((task) => task.kind === "job");
}

/** Whether a job runs that is expected to end. A server is not. */
export function awaitsJob(state: Pick<SessionState, "tasks">): boolean {
  return jobsOf(state).some(({ serves }) => !serves);
}

export function subagentsOf({ tasks }: Pick<SessionState, "tasks">): Subagent[] {
  return tasks.filter((task) => task.kind === "subagent");
}

/** The task that a thread is working on, if it is a subagent that has one. */
export function assignmentOf(state: Pick<SessionState, "tasks">, thread: number): Subagent | undefined {
  return subagentsOf(state).find((task) => task.thread === thread);
}

/** `blocked` waits for the client, and `paused` for a higher limit. A task that is `done` has yet to be reported. */
export function progressOf(state: SessionState, task: Task): "working" | "blocked" | "paused" | "done" {
  if (task.kind === "job") return isAtBound(state) ? "paused" : "working";
  const { phase } = threadOf(state, task.thread);
  if (phase.type === "blocked" && phase.announced) return "blocked";
  if (isInTurn(phase)) return "working";
  return needsHigherLimit(phase) ? "paused" : "done";
}

/** Whether active time passes: while a job runs, and in a turn unless it only waits for subagents that wait themselves. */
export function isActive(state: SessionState): boolean {
  if (jobsOf(state).some((job) => progressOf(state, job) === "working")) return true;
  if (statusOf(state) !== "running") return false;
  const subagents = subagentsOf(state);
  return subagents.length === 0 || subagents.some(({ thread }) => threadStatus(threadOf(state, thread)) === "running");
}
