-- Laid out like `agents`. A write to a version counts as a revision of its skill too.
CREATE TABLE skills (
  id TEXT PRIMARY KEY,
  created_at INTEGER NOT NULL,
  revision INTEGER NOT NULL,
  format INTEGER NOT NULL DEFAULT 1,
  body_bytes INTEGER NOT NULL,
  body TEXT NOT NULL
) STRICT;
CREATE INDEX skills_by_age ON skills (created_at, id);

-- Its files are a zip in R2, under skills/ID.
CREATE TABLE skill_versions (
  id TEXT PRIMARY KEY,
  skill_id TEXT NOT NULL REFERENCES skills (id) ON DELETE CASCADE,
  created_at INTEGER NOT NULL,
  format INTEGER NOT NULL DEFAULT 1,
  body_bytes INTEGER NOT NULL,
  body TEXT NOT NULL
) STRICT;
CREATE INDEX skill_versions_by_skill ON skill_versions (skill_id, created_at, id);
