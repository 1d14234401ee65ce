import type { Tier } from "../../protocol/sandbox.ts";
import type { Usage } from "../ports/model.ts";
import type { Layer } from "../ports/workspace.ts";
import { type CallRoute, PRIMARY_THREAD, type SessionConfig } from "./records.ts";

/** Stored with a snapshot. Raise it with any change to these types or to the fold: the log is then folded afresh. */
export const STATE_VERSION = 1;

export type OpenCall = CallRoute & {
  id: string;
  /** Set while the live sandbox may be running the call. */
  run: { startedAt: number; outputOffset: number } | null;
  liveOutputBytes: number;
  /** Sandboxes that died under it. */
  losses: number;
};

export interface ThreadState {
  status: "idle" | "running" | "rescheduling";
  /** Why the turn must end, as soon as its calls are closed. */
  halt: "interrupt" | "failure" | "refusal" | null;
  /** The history ends with something that the model has not answered. */
  owesReply: boolean;
  /** The seqs of messages that the model has not read. */
  queue: number[];
  /** The last turn failed, so the queue waits for a new message. */
  stalled: boolean;
  /** The seq of the model attempt that is open. */
  attempt: number | null;
  calls: OpenCall[];
  /** How many calls the latest idle event listed. */
  announcedCalls: number;
  /** Replies in this turn. */
  steps: number;
  /** Replies in a row that the output limit cut short. */
  cutOffs: number;
  /** Failed tries since the last progress. */
  failures: number;
  retryAt: number;
  contextBytes: number;
  /** The model has yet to hear that its sandbox is a new one. */
  sandboxReplaced: boolean;
}

export interface SandboxState {
  /** Counts starts. */
  generation: number;
  phase: "off" | "starting" | "running" | "stopping";
  /** Null until this generation has started. */
  tier: Tier | null;
  /** The checkpoint that its disk builds on, and how many of the workspace's layers it has. */
  base: { checkpoint: string | null; layers: number };
  /** A call was started in this generation. */
  used: boolean;
  idleSince: number;
  failedStops: number;
}

/** All that decisions need. Its size does not grow with the history. */
export interface SessionState {
  seq: number;
  at: number;
  config: SessionConfig;
  /** The seq at which the prompt last changed. */
  promptSeq: number;
  createdAt: number;
  /** The latest change to the status or the config. */
  changed: { seq: number; at: number };
  archivedAt: number | null;
  deleted: boolean;
  usage: Usage;
  /** Time spent running, up to `runningSince`. */
  activeMs: number;
  runningSince: number | null;
  crashes: { count: number; lastAt: number };
  threads: ThreadState[];
  sandbox: SandboxState;
  workspace: { checkpoint: string | null; layers: Layer[] };
}

export const NO_USAGE: Usage = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };

export function threadOf(state: SessionState, thread: number): ThreadState {
  const found = state.threads[thread];
  if (!found) throw new Error(`The session has no thread ${thread}.`);
  return found;
}

export function statusOf(state: SessionState): ThreadState["status"] | "terminated" {
  return state.archivedAt === null ? threadOf(state, PRIMARY_THREAD).status : "terminated";
}

export function activeMsAt(state: SessionState, now: number): number {
  return state.activeMs + (state.runningSince === null ? 0 : Math.max(0, now - state.runningSince));
}
