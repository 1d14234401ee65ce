import { sessionView } from "../core/events/session-view.ts";
import { UnseenTurn } from "../core/events/unseen-turn.ts";
import { Log } from "../core/log/log.ts";
import { PRIMARY_THREAD } from "../core/log/records.ts";
import { statusOf } from "../core/log/state.ts";
import { Driver } from "../core/loop/driver.ts";
import type { LoopPorts } from "../core/loop/ports.ts";
import { Outbox } from "../outbox/outbox.ts";
import type { Session } from "../protocol/sessions.ts";
import type { Database } from "../storage/database.ts";
import { SqliteLog } from "../storage/sqlite-log.ts";
import { createWorkspaceStore, type WorkspaceStore } from "../workspace/store.ts";

/** All that a session needs from the place where it runs. */
export interface Platform extends Pick<LoopPorts, "clock" | "model" | "sandbox"> {
  id: string;
  database: Database;
  /** Resolves once all that was written to `database` would survive a kill. */
  sync: () => Promise<void>;
  bucket: Parameters<typeof createWorkspaceStore>[0]["bucket"];
  /** This session's row in the list of sessions. */
  index: { put(session: Session, revision: number): Promise<void>; remove(): Promise<void> };
}

export interface SessionParts extends LoopPorts {
  id: string;
  database: Database;
  workspace: WorkspaceStore;
  driver: Driver;
  outbox: Outbox<"session_index" | "workspace">;
  unseen: UnseenTurn;
}

export function assembleSession(platform: Platform, preview: LoopPorts["preview"]): SessionParts {
  const { id, clock, database, bucket, model, sandbox, index } = platform;
  const log = new Log(new SqliteLog(database, platform.sync), clock);
  const workspace = createWorkspaceStore({ bucket, database, sessionId: id });
  const ports = { log, clock, workspace, sandbox, preview, model };
  const driver = new Driver(ports, PRIMARY_THREAD);

  // Each delivery makes one outside store agree with the log, be the session live or deleted.
  const outbox = new Outbox(database, clock, {
    session_index: () =>
      log.state.deleted ? index.remove() : index.put(sessionView(log.state, clock.now()), log.state.seq),
    workspace: () =>
      log.state.deleted
        ? driver.betweenSteps(() => sandbox.destroy().then(() => workspace.erase()))
        : workspace.flush(),
  });
  log.observe({
    committing(before, after) {
      if (after.deleted || before?.changed !== after.changed) outbox.enqueue("session_index");
      if (after.deleted || (statusOf(after) !== "running" && workspace.hasStaged())) outbox.enqueue("workspace");
    },
  });
  return { ...ports, id, database, driver, outbox, unseen: new UnseenTurn() };
}
