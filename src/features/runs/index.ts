// A run is a session that a deployment or a trigger started. It reports to its starter's object, which then asks it for
// the details.

import { stopJob } from "../../core/commands/stop.ts";
import { isInTurn } from "../../core/log/phase.ts";
import { type Entry, PRIMARY_THREAD, type RecordType } from "../../core/log/records.ts";
import { type Job, primaryOf, type SessionState } from "../../core/log/state.ts";
import { awaitsJob, jobsOf } from "../../core/log/tasks.ts";
import type { Services, SessionFeature } from "../../runtime/parts.ts";

declare module "../../core/config.ts" {
  interface SessionSpec {
    /** The deployment or the trigger of which it is a run. */
    deploymentId?: string;
  }
}

declare module "../../runtime/parts.ts" {
  interface Platform {
    /** Asks for a review. It does not wait for that, since the review may itself be waiting for this session. */
    reportRun: (deploymentId: string) => Promise<void>;
  }
}

const ENDINGS = new Set<RecordType>([
  "turn.idle",
  "session.stopped",
  "session.archived",
  "session.rewound",
  "session.deleted",
]);

/** A session that waits is idle already, so its run can end with no change in its status. */
function mayEndRun({ record, thread }: Entry): boolean {
  if (record.type === "job.serving" || record.type === "job.ended") return true;
  return thread === PRIMARY_THREAD && ENDINGS.has(record.type);
}

/** The servers that a run has left behind, once nothing else is at work in it. */
export function leftServers(state: SessionState): Job[] {
  return !state.config.deploymentId || isInTurn(primaryOf(state).phase) || awaitsJob(state) ? [] : jobsOf(state);
}

/** Nobody is there to stop them, and each run's would keep a sandbox up for a day. */
function stopServersAt(state: SessionState): number | null {
  if (state.deleted || leftServers(state).every(({ stoppingSince }) => stoppingSince !== undefined)) return null;
  return state.sandbox.idleSince + state.config.environment.settings.idle_timeout_s * 1000;
}

export function reportRun({ log, outbox }: Services): void {
  const { config, copying } = log.state;
  if (config.deploymentId && !copying) outbox.enqueue("run", config.deploymentId);
}

export const runs: SessionFeature = {
  committing(session, _, entries) {
    if (entries.some(mayEndRun)) reportRun(session);
  },
  tasks: ({ log }) => ({
    servers: {
      dueAt: () => stopServersAt(log.state),
      async run() {
        for (const { id } of leftServers(log.state)) stopJob(log, id);
      },
    },
  }),
  deliveries: { run: { deliver: ({ platform }, deploymentId) => platform.reportRun(deploymentId) } },
};
