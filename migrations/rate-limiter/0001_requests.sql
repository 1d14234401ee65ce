-- The times of a key's last requests, numbered in order.
CREATE TABLE requests (number INTEGER PRIMARY KEY, at INTEGER NOT NULL) STRICT;
