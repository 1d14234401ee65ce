import { LIMITS } from "../../limits.ts";
import { afterSandboxEnded } from "../policy/recovery.ts";
import type { Usage } from "../ports/model.ts";
import { foldSandbox, foldWorkspace, NO_SANDBOX } from "./fold-sandbox.ts";
import { afterCheckpoint, afterTimeTravel, foldThread, NEW_THREAD } from "./fold-thread.ts";
import type { Entry } from "./records.ts";
import { activeMsAt, EMPTY_WORKSPACE, NO_USAGE, type SessionState, statusOf, type ThreadState } from "./state.ts";

const NO_CRASHES = { count: 0, lastAt: 0 };

/** The state after one more entry. The first entry of every log is `session.created`. */
export function fold(before: SessionState | null, entry: Entry): SessionState {
  if (!before) return firstState(entry);
  const { seq, at } = entry;
  const workspace = foldWorkspace(before.workspace, entry);
  const threads = before.threads.map((thread, index) => {
    const own = index === entry.thread ? foldThread(thread, entry, before.sandbox) : thread;
    return afterSharedChange(own, entry, { ...before, workspace });
  });
  const sandbox = foldSandbox(before.sandbox, entry, workspace);
  const after = { ...before, seq, at, workspace, threads, sandbox, ...sessionChanges(before, entry) };
  if (statusOf(after) === statusOf(before)) return after;
  const runningSince = statusOf(after) === "running" ? at : null;
  return { ...after, changed: { seq, at }, activeMs: activeMsAt(before, at), runningSince };
}

/** Sandbox and files belong to all threads. */
function afterSharedChange(
  thread: ThreadState,
  { record, at }: Entry,
  { sandbox, workspace }: SessionState,
): ThreadState {
  switch (record.type) {
    case "sandbox.stopped":
      return sandbox.used ? afterSandboxEnded(thread, sandbox, at) : thread;
    case "checkpoint.saved":
      return afterCheckpoint(thread);
    case "session.forked":
    case "session.rewound":
      return afterTimeTravel(thread, workspace.checkpoint !== null);
    default:
      return thread;
  }
}

function firstState({ record, seq, at }: Entry): SessionState {
  if (record.type !== "session.created") throw new Error(`A log cannot start with ${record.type}.`);
  return {
    seq,
    at,
    config: record.config,
    promptSeq: seq,
    rewoundSeq: 0,
    copying: record.config.origin !== null,
    createdAt: at,
    changed: { seq, at },
    archivedAt: null,
    deleted: false,
    usage: NO_USAGE,
    activeMs: 0,
    runningSince: null,
    crashes: NO_CRASHES,
    threads: [NEW_THREAD],
    sandbox: NO_SANDBOX,
    workspace: EMPTY_WORKSPACE,
  };
}

function sessionChanges(state: SessionState, { record, seq, at }: Entry): Partial<SessionState> {
  switch (record.type) {
    case "session.updated": {
      const promptSeq = record.changes.prompt ? seq : state.promptSeq;
      return { config: { ...state.config, ...record.changes }, promptSeq, changed: { seq, at } };
    }
    case "session.archived":
      return { archivedAt: at };
    case "session.deleted":
      return { deleted: true };
    case "session.forked":
      // What was copied was the parent's spending, and its reasoning may not suit this model or prompt.
      return { copying: false, createdAt: at, changed: { seq, at }, promptSeq: seq, usage: NO_USAGE, activeMs: 0 };
    case "session.rewound":
      return { rewoundSeq: seq };
    case "session.recovered": {
      const earlier = at - state.crashes.lastAt > LIMITS.crashMemoryMs ? 0 : state.crashes.count;
      return { crashes: { count: earlier + 1, lastAt: at } };
    }
    case "call.finished":
    case "call.output":
    case "checkpoint.saved":
      return { crashes: NO_CRASHES };
    case "step.failed":
      return record.retryAt === null ? { crashes: NO_CRASHES } : {};
    case "model.finished":
      return { crashes: NO_CRASHES, usage: addUsage(state.usage, record.usage) };
    case "model.failed":
      return { usage: addUsage(state.usage, record.usage) };
    default:
      return {};
  }
}

function addUsage(a: Usage, b: Usage): Usage {
  return {
    input: a.input + b.input,
    output: a.output + b.output,
    cacheRead: a.cacheRead + b.cacheRead,
    cacheWrite: a.cacheWrite + b.cacheWrite,
  };
}
