-- Laid out like `agents`. `changes` counts the versions ever written, and `memories` and `bytes` what is current.
CREATE TABLE memory_stores (
  id TEXT PRIMARY KEY,
  created_at INTEGER NOT NULL,
  revision INTEGER NOT NULL,
  archived INTEGER NOT NULL,
  changes INTEGER NOT NULL DEFAULT 0,
  memories INTEGER NOT NULL DEFAULT 0,
  bytes INTEGER NOT NULL DEFAULT 0,
  format INTEGER NOT NULL DEFAULT 1,
  body_bytes INTEGER NOT NULL,
  body TEXT NOT NULL
) STRICT;
CREATE INDEX memory_stores_by_age ON memory_stores (created_at, id);

-- A memory is its one version that has no `ended_at`. A deletion is a version that ends as it is written.
-- `version` is the store's `changes` at the time. Of two writes that follow one version, the second aborts its batch.
-- `path` is NULL once the version is redacted. `body` never holds the content.
CREATE TABLE memory_versions (
  id TEXT PRIMARY KEY,
  store_id TEXT NOT NULL REFERENCES memory_stores (id) ON DELETE CASCADE,
  version INTEGER NOT NULL,
  memory_id TEXT NOT NULL,
  memory_created_at TEXT NOT NULL,
  follows TEXT UNIQUE,
  created_at INTEGER NOT NULL,
  ended_at INTEGER,
  path TEXT,
  format INTEGER NOT NULL DEFAULT 1,
  body_bytes INTEGER NOT NULL,
  body TEXT NOT NULL,
  content TEXT
) STRICT;
CREATE INDEX memory_versions_in_order ON memory_versions (store_id, version, id);
CREATE INDEX memory_versions_by_memory ON memory_versions (store_id, memory_id, version, id);
CREATE INDEX memory_versions_by_end ON memory_versions (store_id, ended_at) WHERE ended_at IS NOT NULL;
CREATE UNIQUE INDEX memories_by_path ON memory_versions (store_id, path) WHERE ended_at IS NULL;
