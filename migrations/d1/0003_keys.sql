-- No secret is stored, only its hash. The other columns of `keys` are as in `agents`.
CREATE TABLE keys (
  id TEXT PRIMARY KEY,
  created_at INTEGER NOT NULL,
  hash TEXT NOT NULL UNIQUE,
  format INTEGER NOT NULL DEFAULT 1,
  body_bytes INTEGER NOT NULL,
  body TEXT NOT NULL
) STRICT;
CREATE INDEX keys_by_age ON keys (created_at, id);

-- `key_id` is the key that made the token, or `admin` for BELAY_API_KEY. `scopes` is a JSON array.
CREATE TABLE tokens (
  hash TEXT PRIMARY KEY,
  key_id TEXT NOT NULL,
  session_id TEXT NOT NULL,
  scopes TEXT NOT NULL,
  expires_at INTEGER NOT NULL
) STRICT;
CREATE INDEX tokens_by_expiry ON tokens (expires_at);
