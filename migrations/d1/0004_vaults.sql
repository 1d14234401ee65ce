-- Laid out like `agents`. A write to a credential counts as a revision of its vault too.
CREATE TABLE vaults (
  id TEXT PRIMARY KEY,
  created_at INTEGER NOT NULL,
  revision INTEGER NOT NULL,
  archived INTEGER NOT NULL,
  format INTEGER NOT NULL DEFAULT 1,
  body_bytes INTEGER NOT NULL,
  body TEXT NOT NULL
) STRICT;
CREATE INDEX vaults_by_age ON vaults (created_at, id);

-- `sealed` is the encrypted secret, and NULL once the credential is archived. `body` never holds a secret.
CREATE TABLE credentials (
  id TEXT PRIMARY KEY,
  vault_id TEXT NOT NULL REFERENCES vaults (id) ON DELETE CASCADE,
  created_at INTEGER NOT NULL,
  archived INTEGER NOT NULL,
  sealed TEXT,
  format INTEGER NOT NULL DEFAULT 1,
  body_bytes INTEGER NOT NULL,
  body TEXT NOT NULL
) STRICT;
CREATE INDEX credentials_by_vault ON credentials (vault_id, created_at, id);
