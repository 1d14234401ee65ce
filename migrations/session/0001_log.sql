-- No table here has a second index, because Cloudflare bills each index entry as a row written.

CREATE TABLE log (
  seq INTEGER PRIMARY KEY,
  at INTEGER NOT NULL,
  thread INTEGER NOT NULL,
  version INTEGER NOT NULL,
  type TEXT NOT NULL,
  -- The record's other fields as JSON: text if it is short, else deflated, or null if it is in log_chunks.
  body BLOB
);

-- The UTF-8 bytes of a large record, written in the same transaction as its row in the log.
CREATE TABLE log_chunks (
  id INTEGER PRIMARY KEY, -- seq * 1024 + the chunk's number
  bytes BLOB NOT NULL
);

-- A cache of the fold, so that a wake reads only the log's tail.
CREATE TABLE snapshot (
  id INTEGER PRIMARY KEY CHECK (id = 1),
  version INTEGER NOT NULL,
  state TEXT NOT NULL
);

CREATE TABLE receipts (
  name TEXT PRIMARY KEY,
  fingerprint TEXT NOT NULL,
  retries INTEGER NOT NULL,
  request_id TEXT,
  expires_at INTEGER NOT NULL,
  -- The seqs of the entries that the request is answered with, as a JSON array.
  seqs TEXT NOT NULL
) WITHOUT ROWID;

CREATE TABLE outbox (
  topic TEXT NOT NULL,
  key TEXT NOT NULL,
  -- Counts the times that this item was enqueued.
  revision INTEGER NOT NULL,
  failures INTEGER NOT NULL,
  due_at INTEGER NOT NULL,
  PRIMARY KEY (topic, key)
) WITHOUT ROWID;
