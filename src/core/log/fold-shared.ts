// What an entry does to threads other than its own. Sandbox, files and fate belong to them all.

import { PROCESSES_STOPPED } from "../loop/notices.ts";
import { afterSandboxEnded, NOTHING_LOST } from "../policy/recovery.ts";
import { afterJobEnded } from "./fold-jobs.ts";
import { blankThread, withNews } from "./fold-thread.ts";
import { type ContextState, type Entry, PRIMARY_THREAD } from "./records.ts";
import { NOTHING_SPENT, type SessionState, type ThreadState } from "./state.ts";

/** `state` has the sandbox from before this entry, and the workspace from after it. */
export function afterSharedChange(thread: ThreadState, index: number, entry: Entry, state: SessionState): ThreadState {
  const { record, at } = entry;
  // Hundreds of threads may be over, and what they would never read must not fill the snapshot.
  if (thread.archivedAt !== null && record.type !== "session.forked") return thread;
  switch (record.type) {
    case "sandbox.stopped":
      return state.sandbox.used ? afterSandboxEnded(thread, state.sandbox, at) : thread;
    case "sandbox.stopping": {
      const { backgroundScannedAt, stoppedAtBound } = state.sandbox;
      const endsProcesses = record.atBound && !stoppedAtBound && backgroundScannedAt !== null;
      const isAtWork = index === PRIMARY_THREAD || thread.task !== null;
      return endsProcesses && isAtWork ? withNews(thread, { text: PROCESSES_STOPPED, wakes: false }) : thread;
    }
    case "session.restarted":
      return thread.status === "running" ? { ...thread, activeMs: thread.activeMs - record.downMs } : thread;
    case "job.ended":
      return afterJobEnded(thread, index, record, state);
    case "sandbox.starting":
      // The others keep their place in the queue until this start is known to have worked.
      return thread.queued && thread.status === "running" ? { ...thread, queued: false } : thread;
    case "sandbox.started":
      return thread.queued ? { ...thread, queued: false, retryAt: 0 } : thread;
    case "sandbox.offered":
      return thread.queued ? { ...thread, retryAt: 0 } : thread;
    case "session.updated":
      return record.changes.prompt ? { ...thread, measuredTokens: null } : thread;
    case "checkpoint.saved":
      return afterCheckpoint(thread);
    case "workspace.reverted":
      return { ...thread, revertedBecause: record.message };
    case "sandbox.restored":
      return record.lost ? { ...thread, revertedBecause: `The sandbox was replaced. ${record.lost}` } : thread;
    case "memory.saved":
      // Any thread at work may have written the file.
      if (record.problem === null || (index !== PRIMARY_THREAD && thread.task === null)) return thread;
      return withNews(thread, { text: record.problem, wakes: false });
    case "call.delegated":
      return index === record.to ? { ...thread, task: record.call } : thread;
    case "call.finished":
      return thread.task === record.call ? { ...thread, task: null, held: null, stalled: true } : thread;
    case "turn.idle":
      // The primary thread lists the calls that its children wait with, too.
      return index === PRIMARY_THREAD && entry.thread !== index ? { ...thread, announced: false } : thread;
    case "session.forked":
      return { ...afterTimeTravel(thread, thread.context, state, at), spent: NOTHING_SPENT, activeMs: 0 };
    case "session.rewound":
      return afterTimeTravel(thread, record.contexts[index] ?? null, state, at);
    default:
      return thread;
  }
}

/** Whatever ends the primary thread's turn stops its children. */
export function withHaltsPassedOn(threads: ThreadState[]): ThreadState[] {
  if (!threads[PRIMARY_THREAD]?.halt) return threads;
  return threads.map((thread) => {
    const isBusy = thread.status !== "idle" || thread.owesReply;
    if (thread.task === null || thread.halt || !isBusy) return thread;
    return { ...thread, halt: "interrupt", retryAt: 0, held: null };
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
