import { RequestLedger } from "../core/commands/request-ledger.ts";
import { Log } from "../core/log/log.ts";
import { Checkpoints } from "../core/loop/checkpoints.ts";
import { Driver } from "../core/loop/driver.ts";
import { MediaQuota } from "../core/media-quota.ts";
import { redactRecord } from "../core/secrets/redact-record.ts";
import { harnessFetch } from "../egress/harness-fetch.ts";
import { LIMITS } from "../limits.ts";
import { Outbox } from "../outbox/outbox.ts";
import { judgeCall } from "../rules/index.ts";
import { SqliteLog } from "../storage/sqlite-log.ts";
import { buildPrompt } from "../tools/prompt.ts";
import { SessionSecrets } from "../vaults/session-secrets.ts";
import { isWebhookTopic, WebhookSender, type WebhookTopic } from "../webhooks/sender.ts";
import { createWorkspaceStore } from "../workspace/store.ts";
import { abilitiesOf } from "./abilities.ts";
import { Custody } from "./custody.ts";
import { deliveries, fillOutbox } from "./deliveries.ts";
import type { HostHooks, Platform, SessionParts, Topic } from "./parts.ts";
import { SessionRepositories } from "./repositories.ts";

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
  const media = new MediaQuota();
  const ports = {
    log,
    clock,
    secrets,
    workspace,
    sandbox,
    preview,
    model,
    media,
    capacity,
    judge: judgeCall,
    buildPrompt,
  };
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
  };
  log.observe({ committing: (before, entries) => fillOutbox(parts, before, entries), committed: schedule });
  return parts;
}
