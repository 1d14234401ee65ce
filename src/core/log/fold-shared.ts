// What an entry does to every thread, since they share one sandbox, one set of files and one set of limits.

import { lostJobNotice, processesStopped, SCRATCH_JOB, stoppedJobNotice } from "../notices.ts";
import { blankThread, notified } from "./fold-thread.ts";
import { halted, haltOf, isInSandboxQueue, isInTurn, stopped, threadStatus, waiting, woken } from "./phase.ts";
import { type ContextState, type Entry, PRIMARY_THREAD, type RecordOf } from "./records.ts";
import { afterSandboxEnded, effectsAfter, NOTHING_LOST } from "./recovery.ts";
import {
  auxiliaryOf,
  type Job,
  NOTHING_SPENT,
  type SessionState,
  type Task,
  threadOf,
  type ThreadState,
} from "./state.ts";
import { assignmentOf, jobsOf, progressOf } from "./tasks.ts";

/** `state` has the workspace from after this entry, and all else from before it. `problem` is one that the entry tells of. */
export function afterSharedChange(
  thread: ThreadState,
  index: number,
  entry: Entry,
  state: SessionState,
  problem: string | null,
): ThreadState {
  const { record, at } = entry;
  const { phase } = thread;
  // Hundreds of threads may be archived, and what they would never read must not fill the snapshot.
  if (thread.archivedAt !== null && record.type !== "session.forked") return thread;
  const notifyIfAtWork = (text: string): ThreadState =>
    index === PRIMARY_THREAD || assignmentOf(state, index) ? notified(thread, { text, wakes: false }) : thread;
  if (problem !== null) return notifyIfAtWork(problem);
  switch (record.type) {
    case "sandbox.stopped":
      return state.sandbox.used ? afterSandboxEnded(thread, state.sandbox, at) : thread;
    case "sandbox.stopping": {
      const { backgroundScannedAt, isCutOff, mustStop } = state.sandbox;
      if (mustStop && backgroundScannedAt !== null)
        return notifyIfAtWork(processesStopped("the user stopped the session"));
      return record.atBound && !isCutOff && backgroundScannedAt !== null
        ? notifyIfAtWork(processesStopped("the session reached a limit"))
        : thread;
    }
    case "sandbox.starting":
      // Threads that still wait keep their place in the queue until this start is known to have worked.
      return phase.type === "running" ? outOfQueue(thread) : thread;
    case "sandbox.started":
      return outOfQueue(thread);
    case "sandbox.offered":
      return { ...thread, phase: woken(phase, "sandbox_queue") };
    case "sandbox.restored":
      return record.lost ? { ...thread, revertedBecause: `The sandbox was replaced. ${record.lost}` } : thread;
    case "checkpoint.saved":
      return afterCheckpoint(thread);
    case "workspace.reverted":
      return { ...thread, revertedBecause: record.message };
    case "job.ended":
      return afterJobEnded(thread, index, record, state);
    case "call.finished":
      // A subagent that has reported waits for its next message, whatever it is notified of meanwhile.
      return assignmentOf(state, index)?.call === record.call && !isInTurn(phase)
        ? { ...thread, phase: { type: "stopped" } }
        : thread;
    case "turn.idle":
      // The primary thread's idle event also lists the calls of its subagents that wait for the client.
      return index === PRIMARY_THREAD && entry.thread !== index && phase.type === "blocked"
        ? { ...thread, phase: { ...phase, announced: false } }
        : thread;
    case "session.stopped":
      return index === PRIMARY_THREAD ? { ...thread, phase: stopped(phase) } : thread;
    case "session.restarted":
      return threadStatus(thread) === "running" ? { ...thread, activeMs: thread.activeMs - record.downMs } : thread;
    case "session.updated":
      return record.changes.prompt ? { ...thread, measuredTokens: null } : thread;
    case "session.forked":
      return { ...afterTimeTravel(thread, thread.context, state, at), spent: NOTHING_SPENT, activeMs: 0 };
    case "session.rewound":
      return afterTimeTravel(thread, record.contexts[index] ?? null, state, at);
    default:
      return thread;
  }
}

function outOfQueue(thread: ThreadState): ThreadState {
  const { phase } = thread;
  if (!isInSandboxQueue(phase)) return thread;
  return { ...thread, phase: phase.type === "running" ? { ...phase, after: undefined } : waiting(phase, "retry", 0) };
}

/** A subagent that has stopped working is not woken, so the primary thread is notified in its place. */
function listenerOf(state: SessionState, { owner }: Job): number {
  const task = assignmentOf(state, owner);
  return task && !haltOf(threadOf(state, owner)) && progressOf(state, task) !== "done" ? owner : PRIMARY_THREAD;
}

function afterJobEnded(
  thread: ThreadState,
  index: number,
  record: RecordOf<"job.ended">,
  state: SessionState,
): ThreadState {
  const job = jobsOf(state).find(({ id }) => id === record.job);
  if (!job || index !== listenerOf(state, job)) return thread;
  const about = `${index === job.owner ? "Your" : "A subagent's"} job ${job.id}, ${JSON.stringify(job.command)},`;
  // What becomes of a job in a scratch sandbox is no part of the work, so only the isolated thread hears more of it.
  if (auxiliaryOf(state, job.owner) && index !== job.owner) return thread;
  if (state.sandbox.isScratch && !auxiliaryOf(state, index))
    return notified(thread, { text: `[${about} ${SCRATCH_JOB}]`, wakes: false });
  if (record.stopped) {
    const cause = state.sandbox.mustStop ? "the user stopped the session" : "the session reached a limit";
    return notified(thread, { text: `[${about} ${stoppedJobNotice(cause)}]`, wakes: true });
  }
  // The user knows that the job is over, so its end is worth no turn of its own.
  const wakes = job.stoppingSince === undefined || isInTurn(thread.phase);
  if (record.text === null) {
    const text = `[${about} ${lostJobNotice(effectsAfter(state.sandbox.effects, job.settledEffects))}]`;
    return notified(thread, { text, wakes });
  }
  const fate = job.stoppingSince === undefined ? "has ended" : "was stopped from outside";
  const ended = { text: `[${about} ${fate}. The end of its output follows.]\n${record.text}`, wakes };
  if (!record.reported) return notified(thread, ended);
  // The call that reports the end has no result in the log yet, and may never have.
  const reporter = index === job.owner ? thread.calls.find(({ run }) => run) : undefined;
  return reporter ? notified(thread, { ...ended, toldBy: reporter.id }) : thread;
}

/** Whatever ends the primary thread's turn interrupts its subagents. */
export function withHaltsPassedOn(threads: ThreadState[], tasks: Task[]): ThreadState[] {
  if (threads[PRIMARY_THREAD]?.phase.type !== "halting") return threads;
  return threads.map((thread, index) => {
    const isAtWork = assignmentOf({ tasks }, index) && isInTurn(thread.phase) && !haltOf(thread);
    return isAtWork ? { ...thread, phase: halted(thread.phase, "interrupt") } : thread;
  });
}

/** A checkpoint, by whichever thread, may hold a part of what this one has running. */
function afterCheckpoint(thread: ThreadState): ThreadState {
  if (thread.calls.length === 0) return thread;
  const calls = thread.calls.map((call) => (call.run ? { ...call, run: { ...call.run, checkpointed: true } } : call));
  return { ...thread, calls };
}

/** The thread is idle. If it has files, they will be in a sandbox that it has not seen. With no context, it is over. */
function afterTimeTravel(
  thread: ThreadState,
  context: ContextState | null,
  { workspace }: SessionState,
  at: number,
): ThreadState {
  if (!context) return { ...blankThread(thread), archivedAt: thread.archivedAt ?? at };
  return { ...blankThread(thread), context, replacement: workspace.checkpoint === null ? null : NOTHING_LOST };
}
