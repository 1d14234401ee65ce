import { LIMITS } from "../../limits.ts";
import { awaitingApproval } from "../policy/approvals.ts";
import { afterSandboxEnded } from "../policy/recovery.ts";
import { foldSandbox, foldWorkspace, NO_SANDBOX } from "./fold-sandbox.ts";
import { afterCheckpoint, afterTimeTravel, foldThread, NEW_THREAD } from "./fold-thread.ts";
import type { Entry, RecordOf, Spent } from "./records.ts";
import {
  activeMsAt,
  EMPTY_WORKSPACE,
  NOTHING_SPENT,
  totalsAt,
  type SessionState,
  statusOf,
  type ThreadState,
} from "./state.ts";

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
  if (statusOf(after) === statusOf(before) && approvalsIn(after) === approvalsIn(before)) return after;
  const runningSince = statusOf(after) === "running" ? at : null;
  return { ...after, changed: { seq, at }, activeMs: activeMsAt(before, at), runningSince };
}

function approvalsIn({ threads }: SessionState): number {
  return threads.flatMap(awaitingApproval).length;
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
    case "sandbox.starting":
      return { ...thread, queued: false };
    case "sandbox.offered":
      return thread.queued ? { ...thread, retryAt: 0 } : thread;
    case "session.updated":
      return record.changes.prompt ? { ...thread, measuredTokens: null } : thread;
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
    spent: NOTHING_SPENT,
    sandboxMs: 0,
    grants: [],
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
      return { copying: false, createdAt: at, changed: { seq, at }, promptSeq: seq, spent: NOTHING_SPENT, activeMs: 0 };
    case "session.rewound":
      return { rewoundSeq: seq, grants: [] };
    case "request.granted": {
      const { call, method, url } = record;
      return { grants: [...state.grants, { call, method, url, at }].slice(-LIMITS.grants) };
    }
    case "requests.made":
      return {
        grants: state.grants.filter(
          ({ call }) => !record.requests.some(({ approved_by }) => approved_by?.endsWith(call)),
        ),
      };
    case "sandbox.stopped":
      return { sandboxMs: totalsAt(state, at).sandboxMs };
    case "session.recovered": {
      const earlier = at - state.crashes.lastAt > LIMITS.crashMemoryMs ? 0 : state.crashes.count;
      return { crashes: { count: earlier + 1, lastAt: at } };
    }
    case "call.finished":
    case "call.output":
    case "session.steady":
    case "checkpoint.saved":
      return { crashes: NO_CRASHES };
    case "step.failed":
      return record.retryAt === null ? { crashes: NO_CRASHES } : {};
    case "model.finished":
      return { crashes: NO_CRASHES, spent: addBill(state.spent, record) };
    case "model.failed":
      return { spent: addBill(state.spent, record) };
    default:
      return {};
  }
}

function addBill(
  spent: Spent,
  { usage, usd, assumed = NOTHING_SPENT.assumed }: RecordOf<"model.finished" | "model.failed">,
): Spent {
  return {
    usage: {
      input: spent.usage.input + usage.input,
      output: spent.usage.output + usage.output,
      cacheRead: spent.usage.cacheRead + usage.cacheRead,
      cacheWrite: spent.usage.cacheWrite + usage.cacheWrite,
    },
    usd: spent.usd + (usd ?? 0) + assumed.usd,
    assumed: { tokens: spent.assumed.tokens + assumed.tokens, usd: spent.assumed.usd + assumed.usd },
    unpriced: spent.unpriced || usd === null,
  };
}
