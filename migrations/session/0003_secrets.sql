-- The session's copies of its credentials, each encrypted under the vault key. They serve to redact, never to send.
CREATE TABLE secrets (position INTEGER PRIMARY KEY, sealed TEXT NOT NULL) STRICT;
