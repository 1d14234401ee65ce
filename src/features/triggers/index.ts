// The half of triggers that runs in a session's object.

import { acceptInputs, type Input } from "../../core/commands/accept-inputs.ts";
import { refuseIfArchived } from "../../core/commands/manage-session.ts";
import { stopSession } from "../../core/commands/stop.ts";
import { isRefusal, noSuchSession } from "../../core/errors.ts";
import { isId } from "../../core/ids.ts";
import type { Log } from "../../core/log/log.ts";
import { isInTurn, needsHigherLimit } from "../../core/log/phase.ts";
import { type Author, type Entry, local, type RecordType } from "../../core/log/records.ts";
import { standingOf } from "../../core/log/standing.ts";
import { primaryOf, type SessionState } from "../../core/log/state.ts";
import { requireAbility } from "../../core/policy/abilities.ts";
import { LIMITS } from "../../limits.ts";
import type { SessionFeature } from "../../runtime/parts.ts";
import { repeatable } from "../../runtime/rpc.ts";
import type { FileResource } from "../files/schemas.ts";
import { defineOutcome } from "../outcomes/define.ts";
import { definitionOf, type Grading } from "../outcomes/schemas.ts";
import { evaluated, GRADER, interruptions, openOutcome } from "../outcomes/state.ts";
import { leftServers, reportRun } from "../runs/index.ts";
import { answerIn, decisionsOn, newsAfter, type SessionNews, UNGRADED } from "./news.ts";
import type { TriggerDeliveryStatus } from "./schemas.ts";
import type { Decision, Settlement } from "./source.ts";

const TRIGGER_RECORDS = {
  /** It commits with the delivery's message. Unlike a receipt, it lasts as long as the session. */
  "delivery.taken": local<{ id: string }>(),
};

type TriggerRecords = typeof TRIGGER_RECORDS;
declare module "../../core/log/records.ts" {
  interface Records extends TriggerRecords {}
}

/** After these there may be a reply to post, or room for a delivery that waits. */
const REPORTED = new Set<RecordType>([
  "turn.idle",
  "turn.resumed",
  "messages.read",
  "messages.dropped",
  "call.decided",
  "outcome.evaluated",
  "session.archived",
]);

function isReported(entry: Entry): boolean {
  return REPORTED.has(entry.record.type) || answerIn(entry) !== null;
}

function isWorking(state: SessionState): boolean {
  const { activity } = standingOf(state);
  return (activity === "running" || activity === "retrying") && leftServers(state).length === 0;
}

export const triggers: SessionFeature = {
  records: TRIGGER_RECORDS,
  committing(session, before, entries) {
    const { state } = session.log;
    if (!before || !isId("trig", state.config.deploymentId ?? "")) return;
    if (isWorking(before) !== isWorking(state) || entries.some(isReported)) reportRun(session);
  },
};

export interface Outcome {
  status: TriggerDeliveryStatus;
  reason: string | null;
}

export const DELIVERED: Outcome = { status: "delivered", reason: null };

/** How a thread's session is doing, for its trigger. */
export interface ThreadReview extends SessionNews {
  isWorking: boolean;
  isArchived: boolean;
  /** Why it can take no message for now. */
  obstacle: string | null;
  /** Those of the deliveries in question that it has. */
  taken: string[];
  /** Those of the approvals in question that are over. */
  decisions: Record<string, Settlement["decision"]>;
}

interface Handover {
  id: string;
  receivedAt: number;
  text: string;
  files: FileResource[];
  grading: Grading | null;
}

function obstacleIn(state: SessionState): string | null {
  const { phase, queue, calls } = primaryOf(state);
  if (needsHigherLimit(phase)) return "Its session has reached its budget or a limit. Raise that, or archive it.";
  // The verdict may end the outcome, and a message that had joined it would then be answered with no grader.
  if (calls.some(({ via }) => via === GRADER)) return "A grader is checking its session's last answer.";
  return queue.length >= LIMITS.queuedMessages ? "Its session has a full queue of messages." : null;
}

function takenSeq(log: Log, id: string): number | null {
  for (const { record, seq } of log.read({ from: log.state.seq, descending: true, types: ["delivery.taken"] })) {
    if (record.type === "delivery.taken" && record.id === id) return seq;
  }
  return null;
}

/** Mounts the files that there is room for, and returns what the model is told of them. */
function attach(log: Log, files: FileResource[]): string {
  requireAbility(log.state.config, "checkpoints", "An event with files");
  const paths = new Set(files.map(({ mount_path }) => mount_path));
  const kept = log.state.config.resources.filter(({ type, mount_path }) => type !== "file" || !paths.has(mount_path));
  const added = files.slice(0, Math.max(0, LIMITS.sessionResources - kept.length));
  if (added.length > 0) log.append([{ type: "session.updated", changes: { resources: [...kept, ...added] } }]);
  const lost = files.length - added.length;
  const names = JSON.stringify(added.map(({ mount_path }) => mount_path)).replaceAll("<", "\\u003c");
  return `\n\nThe event's files: ${names}${lost > 0 ? `. The session has no room for ${lost} more.` : ""}`;
}

/** An outcome that a failed turn left open must not pass for that of the next event. */
function closeStaleOutcome(log: Log): void {
  log.append(interruptions(log.state));
  const outcome = openOutcome(log.state);
  if (!outcome || isInTurn(primaryOf(log.state).phase)) return;
  log.append([evaluated(log.state, outcome, { result: "failed", explanation: UNGRADED })]);
}

/** An event that comes while an outcome is open steers that one. */
function inputOf(state: SessionState, text: string, grading: Grading | null): Input {
  if (grading && !openOutcome(state)) return defineOutcome(definitionOf({ ...grading, description: text }));
  return { type: "message", role: "user", content: [{ type: "text", text }] };
}

function unlessRefused(status: Outcome["status"], work: () => unknown): Outcome {
  try {
    work();
    return DELIVERED;
  } catch (error) {
    if (!isRefusal(error)) throw error;
    return { status, reason: `Its session refused it: ${error.message}` };
  }
}

export const TRIGGER_METHODS = {
  /**
   * `after` is the `seq` of the last review. `doubtful` are the deliveries whose handover was cut short, and `asked` the
   * approvals that the thread shows as open.
   */
  reviewThread: repeatable(({ log }, after: number, doubtful: string[], asked: string[]): ThreadReview => ({
    ...newsAfter(log, after),
    isWorking: isWorking(log.state),
    isArchived: log.state.archivedAt !== null,
    obstacle: obstacleIn(log.state),
    taken: doubtful.filter((id) => takenSeq(log, id) !== null),
    decisions: decisionsOn(log, asked),
  })),

  takeDelivery: repeatable(async (session, { id, receivedAt, text, files, grading }: Handover): Promise<Outcome> => {
    const { log, clock, features } = session;
    for (const feature of features) await feature.beforeInput?.(session);
    if (log.state.deleted) throw noSuchSession();
    if (takenSeq(log, id) !== null) return DELIVERED;
    refuseIfArchived(log.state);
    if ((log.state.stoppedAt ?? 0) > receivedAt) return { status: "cancelled", reason: "Its session was stopped." };
    const obstacle = obstacleIn(log.state);
    if (obstacle !== null) return { status: "waiting", reason: obstacle };
    return unlessRefused("failed", () =>
      log.transaction(() => {
        if (grading) closeStaleOutcome(log);
        const input = inputOf(log.state, files.length > 0 ? text + attach(log, files) : text, grading);
        log.append([{ type: "delivery.taken", id }]);
        acceptInputs(log, [input], { by: null, now: clock.now() });
      }),
    );
  }),

  /** Stops the work that the delivery began or joined, and spares any that has begun since. */
  stopDelivery: repeatable(({ log, clock }, id: string, by: Author) => {
    const from = takenSeq(log, id);
    const [message] = from === null ? [] : log.read({ from, types: ["message.received"] });
    if (message) stopSession(log, by, clock.now(), message.at);
  }),

  takeDecision: repeatable(({ log, clock }, { call, allowed, message, by }: Decision) =>
    unlessRefused("ignored", () =>
      acceptInputs(log, [{ type: "decision", call, allowed, message }], { by, now: clock.now() }),
    ),
  ),
};
