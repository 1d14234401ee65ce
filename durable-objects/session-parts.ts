import { indexSession, unindexSession } from "../src/catalog/session-index.ts";
import { sessionView } from "../src/core/events/session-view.ts";
import { UnseenTurn } from "../src/core/events/unseen-turn.ts";
import { Log } from "../src/core/log/log.ts";
import { PRIMARY_THREAD } from "../src/core/log/records.ts";
import { statusOf } from "../src/core/log/state.ts";
import { Driver } from "../src/core/loop/driver.ts";
import type { LoopPorts } from "../src/core/loop/ports.ts";
import type { Clock } from "../src/core/ports/clock.ts";
import type { Env } from "../src/env.ts";
import { createModels } from "../src/models/index.ts";
import { Outbox } from "../src/outbox/outbox.ts";
import { createSandbox } from "../src/sandbox/index.ts";
import { type Database, objectDatabase } from "../src/storage/database.ts";
import { SqliteLog } from "../src/storage/sqlite-log.ts";
import { createWorkspaceStore, type WorkspaceStore } from "../src/workspace/store.ts";
import { Watchers } from "./watchers.ts";

export interface SessionParts extends LoopPorts {
  id: string;
  database: Database;
  workspace: WorkspaceStore;
  driver: Driver;
  outbox: Outbox<"session_index" | "workspace">;
  watchers: Watchers;
  unseen: UnseenTurn;
}

const clock: Clock = { now: () => Date.now(), sleep: (ms) => scheduler.wait(ms), random: () => Math.random() };

/** Plugs Cloudflare into the ports of one session. */
export function assembleSession(ctx: DurableObjectState, env: Env, id: string): SessionParts {
  const database = objectDatabase(ctx.storage);
  const log = new Log(new SqliteLog(database, () => ctx.storage.sync()), clock);
  const unseen = new UnseenTurn();
  const watchers = new Watchers(ctx, log, unseen);
  const workspace = createWorkspaceStore({ bucket: env.BUCKET, database, sessionId: id });
  const sandbox = createSandbox({ container: ctx.container, local: env.LOCAL_SANDBOX, sessionId: id });
  const preview = watchers.preview.bind(watchers);
  const ports = { log, clock, workspace, sandbox, preview, model: createModels(env) };
  const driver = new Driver(ports, PRIMARY_THREAD);

  // Each delivery makes one outside store agree with the log, be the session live or deleted.
  const outbox = new Outbox(database, clock, {
    session_index: () =>
      log.state.deleted
        ? unindexSession(env.DB, id)
        : indexSession(env.DB, sessionView(log.state, clock.now()), log.state.seq),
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
    committed: (entries) => watchers.publish(entries),
  });
  return { ...ports, id, database, driver, outbox, watchers, unseen };
}
