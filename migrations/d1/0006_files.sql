-- An uploaded file. Its bytes are in R2, under files/ID.
CREATE TABLE files (
  id TEXT PRIMARY KEY,
  created_at INTEGER NOT NULL,
  format INTEGER NOT NULL DEFAULT 1,
  body_bytes INTEGER NOT NULL,
  body TEXT NOT NULL
) STRICT;
CREATE INDEX files_by_age ON files (created_at, id);

-- Objects to delete from R2 once they are due. A row is written before its object, and removed after it.
CREATE TABLE doomed_objects (key TEXT PRIMARY KEY, due_at INTEGER NOT NULL) STRICT, WITHOUT ROWID;
CREATE INDEX doomed_objects_by_time ON doomed_objects (due_at);
