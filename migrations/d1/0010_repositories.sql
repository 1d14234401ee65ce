-- The encrypted token of each repository of a session. A fork has copies of its parent's rows.
CREATE TABLE repository_tokens (
  session_id TEXT NOT NULL,
  resource_id TEXT NOT NULL,
  sealed TEXT NOT NULL,
  PRIMARY KEY (session_id, resource_id)
) STRICT;
