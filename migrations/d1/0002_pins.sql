-- Which sessions use a stored object that a fork shares. An object with no row here belongs to its writer alone.
-- A deleted session's rows are first released, and removed only once it has freed what nobody else pins.
CREATE TABLE pins (
  session_id TEXT NOT NULL,
  key TEXT NOT NULL,
  released INTEGER NOT NULL DEFAULT 0,
  PRIMARY KEY (session_id, key)
) STRICT, WITHOUT ROWID;
CREATE INDEX pins_by_key ON pins (key, released);
