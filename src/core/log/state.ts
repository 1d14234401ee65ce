import type { SessionConfig, Tier } from "../config.ts";
import type { Usage } from "../ports/model.ts";
import type { Snapshot } from "../ports/sandbox.ts";
import type { Workspace } from "../ports/workspace.ts";
import type { Push, RefusedPush } from "../pushes.ts";
import { haltOf, isAtLimit, isInSandboxQueue, type Phase, type Status, threadStatus } from "./phase.ts";
import {
  type Auxiliary,
  type CallRoute,
  type Charge,
  type ContextState,
  type Lapse,
  PRIMARY_THREAD,
  type Problem,
  type Spent,
  type Totals,
} from "./records.ts";
import type { StepHistory } from "./repeats.ts";

export interface CallRun {
  startedAt: number;
  outputOffset: number;
  /** The unsafe requests of this generation that the last checkpoint before its start accounts for. */
  settledEffects: number;
  /** A checkpoint was committed since its start. */
  checkpointed: boolean;
}

/** Unsafe requests that reached the outside. Only the last few are kept, each as a method and a URL. */
export interface Effects {
  count: number;
  latest: string[];
}

/** A write from outside whose changes may be yet to come, so that no checkpoint accounts for it. */
export interface OpenEffect {
  seq: number;
  /** How many effects came before it. */
  after: number;
  until: number;
}

/** What the model has yet to be told about the sandboxes that ended since its last result. */
export interface Replacement {
  /** Sent after the last checkpoint, or by a call that never finished. */
  effects: Effects;
  /** A checkpoint holds a part of an unfinished call's work. */
  partlySaved: boolean;
  /** Changes that could not be saved were lost with the sandbox. */
  lostUnsaved: boolean;
}

export interface Grant {
  /** The `request_network` call that was approved. */
  call: string;
  method: string;
  url: string;
  /** The only push that it lets through. Without one, it lets none through. */
  push?: Push;
  at: number;
}

export interface OpenCall {
  id: string;
  kind: CallRoute["kind"];
  toolset?: string;
  via?: string;
  repeatable: boolean;
  /** It only waits for a job, so a message may cut it short. */
  yields: boolean;
  madeAt: number;
  needsApproval: boolean;
  /** If it is invalid or denied: the result that it gets in place of running. */
  refusal: string | null;
  /** Set while the live sandbox may be running the call. */
  run: CallRun | null;
  /** A remote tool may have got the call. */
  sent: boolean;
  /** When a `sleep` call that has begun is over. */
  wakeAt: number | null;
  liveOutputBytes: number;
  /** How many sandboxes died while they ran it. */
  losses: number;
  /** A sandbox died while it ran the call, which may not run again. */
  outcomeUnknown: boolean;
}

/** Something that the model must be told, and that no call's result tells. */
export interface Notification {
  text: string;
  /** It is worth a turn of its own. */
  wakes: boolean;
  /** A running call whose result will say the same, if it arrives. */
  toldBy?: string;
}

/** What no fork or rewind changes about a thread. */
export interface ThreadLife {
  /** The seq of its `thread.created`. Null for the primary thread. */
  origin: { seq: number; roster: number | null; name: string | null; auxiliary?: Auxiliary } | null;
  createdAt: number;
  /** The latest change to its status. */
  changedAt: number;
  archivedAt: number | null;
  spent: Spent;
  /** Time spent running up to `changedAt`, less all downtime so far. */
  activeMs: number;
}

/** Counts that start afresh with each turn. */
export interface TurnCounts {
  /** The model's replies so far. */
  steps: number;
  /** Replies in a row that the output limit cut short. */
  cutOffs: number;
  /** The latest replies in a row that had neither a call nor an answer. */
  lapses: readonly Lapse[];
  /** Failed tries since the last progress. */
  failures: number;
  /** Requests in a row that the provider found too long. */
  overflows: number;
  recentSteps: StepHistory;
}

export interface ThreadState extends ThreadLife, TurnCounts {
  phase: Phase;
  /** The seqs of messages that the model has not read. */
  queue: number[];
  notifications: Notification[];
  /** The turns that notifications have started since the last message. */
  unaskedTurns: number;
  /** The model attempt that is open. */
  attempt: { start: number; reserved: Charge | null } | null;
  calls: OpenCall[];
  context: ContextState;
  /** The provider's count of the history up to the end of the last reply, while that still holds. */
  measuredTokens: number | null;
  /** The history was compacted, and no model has been asked about it since. */
  compacted: boolean;
  replacement: Replacement | null;
  /** Why the files went back to an older checkpoint, until the model has been told. */
  revertedBecause: string | null;
}

interface TaskBase {
  /** The call that started it. */
  call: string;
  /** The thread that made that call. */
  owner: number;
  startedAt: number;
}

/** A command that runs on in the sandbox after its call has returned. */
export interface Job extends TaskBase {
  kind: "job";
  id: string;
  command: string;
  /** The unsafe requests that the last checkpoint before its start accounts for. */
  settledEffects: number;
  /** Tries to commit its end. */
  saves: number;
  /** It has turned out to be a server. */
  serves?: true;
  /** When a client asked for it to be killed. */
  stoppingSince?: number;
}

/** A thread that works on a call of the kind `delegate`, be it the model's or a feature's. */
export interface Subagent extends TaskBase {
  kind: "subagent";
  thread: number;
}

/** Work that a call starts, and that goes on beside its owner's steps. One record starts it, and one ends it. */
export type Task = Job | Subagent;

export interface SandboxState {
  /** The number of the sandbox's latest start. */
  generation: number;
  phase: "off" | "starting" | "running" | "stopping";
  /** Null until this generation has started, and once it is retired. */
  tier: Tier | null;
  /** The checkpoint that its disk builds on, and how many of the workspace's layers it has. */
  base: { checkpoint: string | null; layers: number };
  /** A call, or other work of the agent's, was started in this generation. */
  used: boolean;
  /** It has been sealed, and is discarded when its isolated thread is done. */
  isScratch: boolean;
  /** The keys of the setup tasks that have been tried in this generation. */
  setUp: string[];
  settingUp: { key: string; seq: number; at: number } | null;

  /** It is to be made ready, whatever the threads do. */
  isRequested: boolean;
  /** It was asked for on a guess and nobody has needed it yet, so it gives way to any session that needs one. */
  isSpare: boolean;
  /** Other sessions are waiting for a sandbox. */
  wanted: boolean;
  /** Its processes were told to end, by a bound or a stop of the session, and nothing has been started since. */
  isCutOff: boolean;
  /** The session was stopped, and the processes of this generation have yet to be ended. */
  mustStop: boolean;
  startedAt: number | null;
  idleSince: number;
  /** Outbound requests of any kind, refused ones too. */
  requests: number;
  /** The refusals that the model has not been told of. Many programs hide the gateway's reason. */
  refusals: string[];
  effects: Effects;
  openEffects: OpenEffect[];
  /** How many of `effects` came before the scan of the newest checkpoint began. */
  settledEffects: number;
  /** While a process outlives its call: when the files were last scanned. */
  backgroundScannedAt: number | null;
  /** While checkpoints fail: the times of the first and of the last. */
  unsaved: { since: number; at: number } | null;
}

export interface Setback {
  kind: Problem["kind"] | "refusal" | "limit_reached";
  message: string;
}

/** All that decisions need. Its size grows only with the number of threads. A feature adds its own fields to this. */
export interface SessionState {
  seq: number;
  at: number;
  config: SessionConfig;
  /** The seq at which the prompt last changed. */
  promptSeq: number;
  /** The seq of the latest rewind, or 0. */
  rewoundSeq: number;
  /** This is a fork that does not have all of its parent's entries yet. */
  copying: boolean;
  createdAt: number;
  /** The latest change to the status, the config or the calls that wait for approval. */
  changed: { seq: number; at: number };
  archivedAt: number | null;
  deleted: boolean;
  spent: Spent;
  /** Time that sandboxes ran, the live one aside. */
  sandboxMs: number;
  grants: Grant[];
  /** Those that the model can ask approval for. */
  refusedPushes: RefusedPush[];
  /** The calls whose approval also covers later ones of their kind. */
  alwaysAllowed: string[];
  /** Active time up to `runningSince`, less all downtime so far. */
  activeMs: number;
  runningSince: number | null;
  crashes: { count: number; lastAt: number };
  /** The latest failure or limit, until the session moves on from it. */
  setback: Setback | null;
  /** Since when the session has had something that a stop would end. */
  busySince: number | null;
  stoppedAt: number | null;
  threads: ThreadState[];
  tasks: Task[];
  sandbox: SandboxState;
  snapshots: { own?: Snapshot | undefined; base?: Snapshot };
  workspace: Workspace;
}

export const NO_USAGE: Usage = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };

export const NOTHING_SPENT: Spent = { usage: NO_USAGE, usd: 0, assumed: { tokens: 0, usd: 0 }, unpriced: false };
export const NO_EFFECTS: Effects = { count: 0, latest: [] };
export const EMPTY_WORKSPACE: Workspace = { checkpoint: null, layers: [], mounts: {} };
export const EMPTY_CONTEXT: ContextState = { bytes: 0, compaction: null, notes: {}, listings: {} };

export function threadOf(state: SessionState, thread: number): ThreadState {
  const found = state.threads[thread];
  if (!found) throw new Error(`The session has no thread ${thread}.`);
  return found;
}

export function auxiliaryOf(state: SessionState, thread: number): Auxiliary | undefined {
  return state.threads[thread]?.origin?.auxiliary;
}

export function primaryOf(state: SessionState): ThreadState {
  return threadOf(state, PRIMARY_THREAD);
}

/** The primary thread runs for as long as any other does, so it speaks for the session. */
export function statusOf(state: SessionState): Status | "terminated" {
  return state.archivedAt === null ? threadStatus(primaryOf(state)) : "terminated";
}

/** A bound holds the session, so nothing may run in it. */
export function isAtBound(state: SessionState): boolean {
  return isAtLimit(primaryOf(state).phase);
}

export function activeMsAt(state: SessionState, now: number): number {
  return state.activeMs + (state.runningSince === null ? 0 : Math.max(0, now - state.runningSince));
}

/** The sandbox lacks the newest checkpoint, because it is new or there was an upload. */
export function isBehind({ sandbox, workspace }: SessionState): boolean {
  return sandbox.base.checkpoint !== workspace.checkpoint;
}

/** Whether that start of the sandbox may still act for the session. */
export function isLive({ sandbox, deleted }: SessionState, generation: number): boolean {
  return !deleted && sandbox.tier !== null && sandbox.generation === generation;
}

/** Whether the session has a sandbox or waits for one. */
export function claimsSandbox({ sandbox, threads, deleted }: SessionState): boolean {
  return !deleted && (sandbox.phase !== "off" || threads.some(({ phase }) => isInSandboxQueue(phase)));
}

export function tokensOf({ input, output, cacheRead, cacheWrite }: Usage): number {
  return input + output + cacheRead + cacheWrite;
}

export function totalsAt(state: SessionState, now: number): Totals {
  const sandboxMs = state.sandboxMs + Math.max(0, now - (state.sandbox.startedAt ?? now));
  return { spent: state.spent, activeMs: activeMsAt(state, now), sandboxMs, budgetUsd: state.config.budgetUsd };
}

export function awaitingApproval(thread: ThreadState): OpenCall[] {
  return haltOf(thread) ? [] : thread.calls.filter((call) => call.needsApproval);
}

/** Whether something waits that is worth a turn. */
export function hasInput({ queue, notifications }: ThreadState): boolean {
  return queue.length > 0 || notifications.some(({ wakes }) => wakes);
}
