-- `body` is the resource as JSON, in the layout that `format` names. It comes last in each row, so that reading the
-- other columns does not page it in. Times are milliseconds since the epoch.

-- `revision` counts writes. A write from a stale read sets it to NULL, which aborts that write's whole batch.
CREATE TABLE agents (
  id TEXT PRIMARY KEY,
  created_at INTEGER NOT NULL,
  revision INTEGER NOT NULL,
  archived INTEGER NOT NULL,
  format INTEGER NOT NULL DEFAULT 1,
  body_bytes INTEGER NOT NULL,
  body TEXT NOT NULL
) STRICT;
CREATE INDEX agents_by_age ON agents (created_at, id);

CREATE TABLE agent_versions (
  id TEXT NOT NULL,
  version INTEGER NOT NULL,
  format INTEGER NOT NULL DEFAULT 1,
  body_bytes INTEGER NOT NULL,
  body TEXT NOT NULL,
  PRIMARY KEY (id, version)
) STRICT;

CREATE TABLE environments (
  id TEXT PRIMARY KEY,
  created_at INTEGER NOT NULL,
  revision INTEGER NOT NULL,
  archived INTEGER NOT NULL,
  format INTEGER NOT NULL DEFAULT 1,
  body_bytes INTEGER NOT NULL,
  body TEXT NOT NULL
) STRICT;
CREATE INDEX environments_by_age ON environments (created_at, id);

-- A copy for listing. Each session's object holds the truth, and numbers the revisions.
CREATE TABLE sessions (
  id TEXT PRIMARY KEY,
  created_at INTEGER NOT NULL,
  revision INTEGER NOT NULL,
  archived INTEGER NOT NULL,
  status TEXT NOT NULL,
  agent_id TEXT NOT NULL,
  agent_version INTEGER NOT NULL,
  format INTEGER NOT NULL DEFAULT 1,
  body_bytes INTEGER NOT NULL,
  body TEXT NOT NULL
) STRICT;
CREATE INDEX sessions_by_age ON sessions (created_at, id);
CREATE INDEX sessions_by_agent ON sessions (agent_id, created_at, id);

-- Stops a write that was delayed past a deletion from listing the session again.
CREATE TABLE deleted_sessions (id TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;

CREATE TABLE receipts (
  name TEXT PRIMARY KEY,
  fingerprint TEXT NOT NULL,
  retries INTEGER NOT NULL,
  expires_at INTEGER NOT NULL,
  format INTEGER NOT NULL DEFAULT 1,
  outcome TEXT NOT NULL
) STRICT;
CREATE INDEX receipts_by_expiry ON receipts (expires_at);
