-- An R2 object that is not written yet. A batch takes packs until it is sealed.
CREATE TABLE workspace_batches (
  key TEXT PRIMARY KEY,
  size INTEGER NOT NULL,
  sealed INTEGER NOT NULL
) WITHOUT ROWID;

-- A small pack, under the key and at the offset that it will have in R2.
CREATE TABLE workspace_packs (
  key TEXT NOT NULL,
  start INTEGER NOT NULL,
  bytes BLOB NOT NULL,
  PRIMARY KEY (key, start)
) WITHOUT ROWID;
