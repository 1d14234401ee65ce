import { RequestLedger } from "../core/commands/request-ledger.ts";
import { approvalsView } from "../core/events/approvals-view.ts";
import { mayEndRun } from "../core/events/run-standing.ts";
import { sessionView } from "../core/events/session-view.ts";
import { UnseenTurn } from "../core/events/unseen-turn.ts";
import { Log } from "../core/log/log.ts";
import { hasUnsavedMemory } from "../core/log/memory.ts";
import type { Entry } from "../core/log/records.ts";
import { claimsSandbox, type SessionState, statusOf } from "../core/log/state.ts";
import { Checkpoints } from "../core/loop/checkpoints.ts";
import { Driver } from "../core/loop/driver.ts";
import type { LoopPorts } from "../core/loop/ports.ts";
import { recall } from "../core/loop/recall.ts";
import type { Abilities } from "../core/loop/steps.ts";
import type { Pins } from "../core/ports/pins.ts";
import type { IndexRow, SessionApi } from "../core/ports/session.ts";
import { redactRecord } from "../core/secrets/redact-record.ts";
import { type HarnessFetch, harnessFetch } from "../egress/harness-fetch.ts";
import type { Outside } from "../egress/route.ts";
import { type FileSource, mountFiles } from "../files/mounts.ts";
import { LIMITS } from "../limits.ts";
import { mcpAbilities } from "../mcp/abilities.ts";
import type { MemoryAccess } from "../memory/access.ts";
import { mountMemory } from "../memory/mount.ts";
import { writeBack } from "../memory/write-back.ts";
import { Outbox } from "../outbox/outbox.ts";
import { SERVER_ROUTE } from "../protocol/server-tools.ts";
import { judgeCall } from "../rules/index.ts";
import type { ToolEnv } from "../server-tools/definition.ts";
import { runServerTool } from "../server-tools/run.ts";
import { briefOnWorkspace } from "../skills/briefing.ts";
import type { Database } from "../storage/database.ts";
import { SqliteLog } from "../storage/sqlite-log.ts";
import { buildPrompt } from "../tools/prompt.ts";
import type { Collector } from "../trace/collector.ts";
import { exportSpans } from "../trace/export.ts";
import { isTraced } from "../trace/fold.ts";
import type { VaultAccess } from "../vaults/access.ts";
import { SessionSecrets } from "../vaults/session-secrets.ts";
import { webFetch } from "../web/fetch.ts";
import { webSearch } from "../web/search.ts";
import { isWebhookTopic, WebhookSender, type WebhookTopic } from "../webhooks/sender.ts";
import { sessionEvents } from "../webhooks/session-events.ts";
import type { Bucket } from "../workspace/storage/bucket.ts";
import { createWorkspaceStore, type WorkspaceStore } from "../workspace/store.ts";
import { Custody } from "./custody.ts";
import { copyFromParent } from "./fork.ts";
import { noteRepositories, SessionRepositories } from "./repositories.ts";

/** All that a session needs from the place where it runs. */
export interface Platform extends Pick<LoopPorts, "clock" | "model" | "sandbox" | "capacity"> {
  id: string;
  database: Database;
  /** Resolves once all that was written to `database` would survive a kill. */
  sync: () => Promise<void>;
  /** A write to it waits for earlier writes to `database`, as an object's output gate makes it. */
  bucket: Bucket;
  pins: Pins;
  vaults: VaultAccess;
  files: FileSource;
  memories: MemoryAccess;
  outside: Outside;
  /** What a team's own tools are given. */
  toolEnv: ToolEnv;
  /** Where the webhooks are registered. */
  webhookDb: D1Database;
  collector: Collector | null;
  /** For a session with no `retention_days` of its own. Null keeps it. */
  retentionDays: number | null;
  /** This session's row in the list of sessions. */
  index: { put(row: IndexRow): Promise<void>; remove(): Promise<void> };
  /** Has the deployment that started this session look at its run. */
  reportRun: (deploymentId: string) => Promise<void>;
  peer: (id: string) => Pick<SessionApi, "shareWithFork">;
}

/** What a session tells the object that hosts it. */
export interface HostHooks {
  preview: LoopPorts["preview"];
  /** A task's time may have changed. It is called in the same tick as the write that changed it. */
  schedule: () => void;
}

type Topic = "session_index" | "workspace" | "orphan" | "fork" | "sandbox" | "memory" | "trace" | "run";

export interface SessionParts extends LoopPorts, Pick<Platform, "collector" | "retentionDays"> {
  id: string;
  database: Database;
  workspace: WorkspaceStore;
  checkpoints: Checkpoints;
  driver: Driver;
  custody: Custody;
  secrets: SessionSecrets;
  repositories: SessionRepositories;
  ledger: RequestLedger;
  send: HarnessFetch;
  outbox: Outbox<Topic | WebhookTopic>;
  webhooks: WebhookSender;
  unseen: UnseenTurn;
}

export function assembleSession(platform: Platform, { preview, schedule }: HostHooks): SessionParts {
  const { id, clock, database, bucket, model, sandbox, capacity } = platform;
  const secrets = new SessionSecrets(platform);
  const log = new Log(new SqliteLog(database, platform.sync), clock, (record) =>
    redactRecord(record, secrets.redactor),
  );
  // Every stored object is set to be deleted from the start. The commit of a checkpoint that names it calls that off.
  const onNewKey = (key: string): void => {
    parts.outbox.enqueue("orphan", key, LIMITS.orphanMs);
    schedule();
  };
  const workspace = createWorkspaceStore({ bucket, database, sessionId: id, onNewKey });
  const ports = { log, clock, secrets, workspace, sandbox, preview, model, capacity, judge: judgeCall, buildPrompt };
  const checkpoints = new Checkpoints(ports);
  const ledger = new RequestLedger(log, clock);
  const outbox = new Outbox<Topic | WebhookTopic>(
    database,
    clock,
    (topic, key) => (isWebhookTopic(topic) ? webhooks.deliver(topic, key) : deliveries(parts, platform)[topic](key)),
    { owner: { session_id: id }, isForeign: (topic) => topic === "trace" || isWebhookTopic(topic) },
  );
  const webhooks: WebhookSender = new WebhookSender({
    db: platform.webhookDb,
    keyring: platform.vaults.keyring,
    outside: platform.outside,
    clock,
    outbox,
    isLeaving: () => log.state.deleted,
  });
  const parts: SessionParts = {
    ...ports,
    id,
    database,
    checkpoints,
    driver: new Driver({ ...ports, checkpoints, ...abilitiesOf(platform, () => parts) }),
    custody: new Custody(log, workspace, platform.pins),
    repositories: new SessionRepositories(id, log, platform.vaults.repositories, secrets),
    ledger,
    send: harnessFetch(ledger, platform.outside),
    outbox,
    webhooks,
    collector: platform.collector,
    retentionDays: platform.retentionDays,
    unseen: new UnseenTurn(),
  };
  log.observe({ committing: (before, entries) => fillOutbox(parts, before, entries), committed: schedule });
  return parts;
}

/** `parts` may be called only once the session is assembled. */
function abilitiesOf(platform: Platform, parts: () => SessionParts): Abilities {
  const mcp = mcpAbilities(platform.vaults.tokens, parts);
  return {
    // They run in this order: what puts files in place comes before what reads them.
    briefings: [
      noteRepositories,
      (step) => mountFiles(step, parts().workspace, platform.files),
      (step) => mountMemory({ ...step, workspace: parts().workspace, memories: platform.memories }),
      (step) => briefOnWorkspace(step, { bucket: platform.bucket, workspace: parts().workspace }),
      mcp.briefing,
    ],
    flushMemory() {
      const { log, outbox } = parts();
      // A delivery that may be what kills the object keeps its backoff.
      if (log.state.crashes.count === 0) outbox.hurry("memory");
      return outbox.flush("memory");
    },
    remoteTools: {
      recall,
      mcp: mcp.tool,
      [SERVER_ROUTE]: runServerTool(platform.toolEnv),
      web_fetch: (call, step) => webFetch(parts().send)(call, step),
      web_search: webSearch,
    },
  };
}

function fillOutbox(
  { log, outbox, workspace, webhooks, collector }: SessionParts,
  before: SessionState | null,
  entries: readonly Entry[],
): void {
  const { deleted, copying, changed } = log.state;
  if (before && claimsSandbox(before) && !claimsSandbox(log.state)) outbox.enqueue("sandbox");
  if (copying && !before) outbox.enqueue("fork");
  if (deleted || (!copying && before?.changed !== changed)) outbox.enqueue("session_index");
  if (deleted || (statusOf(log.state) !== "running" && workspace.hasStaged())) outbox.enqueue("workspace");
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
function deliveries(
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
