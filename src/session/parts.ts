import type { RequestLedger } from "../core/commands/request-ledger.ts";
import type { Checkpoints } from "../core/loop/checkpoints.ts";
import type { Driver } from "../core/loop/driver.ts";
import type { LoopPorts } from "../core/loop/ports.ts";
import type { Pins } from "../core/ports/pins.ts";
import type { IndexRow, SessionApi } from "../core/ports/session.ts";
import type { HarnessFetch } from "../egress/harness-fetch.ts";
import type { Outside } from "../egress/route.ts";
import type { FileSource } from "../files/mounts.ts";
import type { Refresh } from "../mcp/refresh.ts";
import type { MemoryAccess } from "../memory/access.ts";
import type { Outbox } from "../outbox/outbox.ts";
import type { ToolEnv } from "../server-tools/definition.ts";
import type { Database } from "../storage/database.ts";
import type { Collector } from "../trace/collector.ts";
import type { VaultAccess } from "../vaults/access.ts";
import type { SessionSecrets } from "../vaults/session-secrets.ts";
import type { WebhookSender, WebhookTopic } from "../webhooks/sender.ts";
import type { Bucket } from "../workspace/storage/bucket.ts";
import type { WorkspaceStore } from "../workspace/store.ts";
import type { Custody } from "./custody.ts";
import type { SessionRepositories } from "./repositories.ts";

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
  /** It runs outside the session, so that a kill loses no token. */
  refreshTokens: Refresh;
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

export type Topic = "session_index" | "workspace" | "orphan" | "fork" | "sandbox" | "memory" | "trace" | "run";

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
}
