import { approvalsView } from "../core/events/approvals-view.ts";
import { mayEndRun } from "../core/events/run-standing.ts";
import { sessionView } from "../core/events/session-view.ts";
import { hasUnsavedMemory } from "../core/log/memory.ts";
import type { Entry } from "../core/log/records.ts";
import { claimsSandbox, type SessionState, statusOf } from "../core/log/state.ts";
import { LIMITS } from "../limits.ts";
import { writeBack } from "../memory/write-back.ts";
import { exportSpans } from "../trace/export.ts";
import { isTraced } from "../trace/fold.ts";
import { sessionEvents } from "../webhooks/session-events.ts";
import { copyFromParent } from "./fork.ts";
import type { Platform, SessionParts, Topic } from "./parts.ts";

/** Queues, in the transaction of `entries`, whatever must reach the outside because of them. */
export function fillOutbox(
  { log, outbox, workspace, webhooks, collector }: SessionParts,
  before: SessionState | null,
  entries: readonly Entry[],
): void {
  const { deleted, copying, changed } = log.state;
  if (before && claimsSandbox(before) && !claimsSandbox(log.state)) outbox.enqueue("sandbox");
  if (copying && !before) outbox.enqueue("fork");
  if (deleted || (!copying && before?.changed !== changed)) outbox.enqueue("session_index");
  // Each batch is one more request for later restores, so a sandbox's small layers wait for its end.
  const isAtRest = statusOf(log.state) !== "running" && log.state.sandbox.phase === "off";
  if (deleted || (isAtRest && workspace.hasStaged())) outbox.enqueue("workspace");
  if (hasUnsavedMemory(log.state) && before?.memory !== log.state.memory) outbox.enqueue("memory");
  for (const { record } of entries) if (record.type === "checkpoint.saved") outbox.cancel("orphan", record.layer.key);
  // What a fork copies is no news.
  if (copying) return;
  for (const event of before?.copying ? [] : entries.flatMap((entry) => sessionEvents(log, entry)))
    webhooks.announce(event);
  const { deploymentId } = log.state.config;
  if (deploymentId && entries.some(mayEndRun)) outbox.enqueue("run", deploymentId);
  if (collector && entries.some(isTraced)) outbox.enqueue("trace", "", LIMITS.traceDelayMs);
  if (deleted && !before?.deleted) outbox.hurryForeign();
}

/** Each makes one outside store agree with the log, be the session live or deleted. */
export function deliveries(
  parts: SessionParts,
  { index, reportRun, peer, memories, collector, outside }: Platform,
): Record<Topic, (key: string) => Promise<void>> {
  const { log, clock, driver, checkpoints, custody, outbox, sandbox, workspace } = parts;
  const erase = async (): Promise<void> => {
    await sandbox.destroy();
    // Memory is saved from these files. The record that says it is done brings this work back.
    if (!hasUnsavedMemory(log.state)) await checkpoints.inTurn(() => custody.erase());
  };
  return {
    session_index: () =>
      log.state.deleted
        ? index.remove()
        : index.put({
            session: sessionView(log.state, clock.now()),
            approvals: approvalsView(log),
            revision: log.state.seq,
          }),
    workspace: () => (log.state.deleted ? driver.betweenSteps(erase) : workspace.flush()),
    orphan: (key) => checkpoints.inTurn(async () => (outbox.has("orphan", key) ? workspace.free([key]) : undefined)),
    async sandbox() {
      if (claimsSandbox(log.state)) return;
      const { generation } = log.state.sandbox;
      await sandbox.destroy();
      await parts.capacity.release(generation);
    },
    memory: () => writeBack({ ...parts, memories }),
    async trace() {
      // The operator chose the collector's address, so it may be a private one.
      if (collector && (await exportSpans({ ...parts, collector, send: outside.sendMapped }))) outbox.enqueue("trace");
    },
    run: reportRun,
    fork: () => copyFromParent(log, clock, peer),
  };
}
