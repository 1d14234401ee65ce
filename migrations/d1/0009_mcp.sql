-- Until this time, in milliseconds, one session or request has the right to spend the credential's refresh token.
ALTER TABLE credentials ADD COLUMN refreshing_until INTEGER NOT NULL DEFAULT 0;
