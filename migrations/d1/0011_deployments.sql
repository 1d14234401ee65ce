-- As `agents`, with columns that are read out of the body for filtering.
CREATE TABLE deployments (
  id TEXT PRIMARY KEY,
  created_at INTEGER NOT NULL,
  revision INTEGER NOT NULL,
  archived INTEGER NOT NULL,
  status TEXT AS (json_extract(body, '$.status')) STORED,
  agent_id TEXT AS (json_extract(body, '$.agent.id')) STORED,
  key_id TEXT AS (json_extract(body, '$.belay.key_id')) STORED,
  next_slot_at TEXT AS (json_extract(body, '$.belay.next_slot_at')) STORED,
  format INTEGER NOT NULL DEFAULT 1,
  body_bytes INTEGER NOT NULL,
  body TEXT NOT NULL
) STRICT;
CREATE INDEX deployments_by_age ON deployments (created_at, id);

-- A row is written only in a batch that also raises its deployment's revision, so a stale writer changes nothing.
CREATE TABLE deployment_runs (
  id TEXT PRIMARY KEY,
  created_at INTEGER NOT NULL,
  deployment_id TEXT NOT NULL,
  -- Null for a manual run.
  scheduled_at TEXT AS (json_extract(body, '$.trigger_context.scheduled_at')) STORED,
  status TEXT AS (json_extract(body, '$.belay.status')) STORED,
  has_error INTEGER AS (json_extract(body, '$.error') IS NOT NULL) STORED,
  -- Failures in a row to reach the run's session.
  misses INTEGER NOT NULL,
  format INTEGER NOT NULL DEFAULT 1,
  body_bytes INTEGER NOT NULL,
  body TEXT NOT NULL,
  UNIQUE (deployment_id, scheduled_at)
) STRICT;
CREATE INDEX runs_by_age ON deployment_runs (created_at, id);
CREATE INDEX runs_by_deployment ON deployment_runs (deployment_id, created_at, id);
CREATE INDEX open_runs ON deployment_runs (deployment_id, created_at) WHERE status IN ('starting', 'running');

-- Events for webhooks, until the deployment's object has them in its outbox.
CREATE TABLE deployment_events (
  deployment_id TEXT NOT NULL,
  id TEXT NOT NULL,
  format INTEGER NOT NULL DEFAULT 1,
  body TEXT NOT NULL,
  PRIMARY KEY (deployment_id, id)
) STRICT, WITHOUT ROWID;

CREATE INDEX sessions_by_deployment ON sessions (json_extract(body, '$.deployment_id'), created_at, id)
  WHERE json_extract(body, '$.deployment_id') IS NOT NULL;
