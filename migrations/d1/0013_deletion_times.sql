-- A deletion is remembered only for as long as a late write or a repeated request could still name the session.
ALTER TABLE deleted_sessions ADD COLUMN deleted_at INTEGER NOT NULL DEFAULT 0;
CREATE INDEX deleted_sessions_by_age ON deleted_sessions (deleted_at);
