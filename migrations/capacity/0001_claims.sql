-- The sessions that have a sandbox or want one, in the order of their asking. The first few may run one.
CREATE TABLE claims (
  ticket INTEGER PRIMARY KEY AUTOINCREMENT,
  session_id TEXT NOT NULL UNIQUE,
  generation INTEGER NOT NULL,
  -- When the session last confirmed its claim, or 0.
  reviewed_at INTEGER NOT NULL DEFAULT 0
);
