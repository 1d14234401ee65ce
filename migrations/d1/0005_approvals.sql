-- The session's calls that wait for approval, as a JSON array, or null if there are none. It shares the row's revision.
ALTER TABLE sessions ADD COLUMN approvals TEXT;
CREATE INDEX sessions_awaiting_approval ON sessions (id) WHERE approvals IS NOT NULL;
