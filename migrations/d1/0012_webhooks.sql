-- `sealed` is the signing secret, encrypted as a credential's is. The other columns are as in `agents`.
CREATE TABLE webhooks (
  id TEXT PRIMARY KEY,
  created_at INTEGER NOT NULL,
  sealed TEXT NOT NULL,
  format INTEGER NOT NULL DEFAULT 1,
  body_bytes INTEGER NOT NULL,
  body TEXT NOT NULL
) STRICT;

-- One row for each event that a webhook was sent. `id` is the event's. The sender's outbox holds what is still to do.
CREATE TABLE webhook_deliveries (
  webhook_id TEXT NOT NULL,
  id TEXT NOT NULL,
  created_at INTEGER NOT NULL,
  format INTEGER NOT NULL DEFAULT 1,
  body_bytes INTEGER NOT NULL,
  body TEXT NOT NULL,
  PRIMARY KEY (webhook_id, id)
) STRICT;
CREATE INDEX webhook_deliveries_by_age ON webhook_deliveries (webhook_id, created_at, id);
