-- Each reason for which the object must look at its deployment in D1, and when. The alarm is the earliest.
CREATE TABLE wakeups (
  reason TEXT PRIMARY KEY,
  due_at INTEGER NOT NULL,
  -- Reviews that began for it, and did not finish.
  failures INTEGER NOT NULL DEFAULT 0
) WITHOUT ROWID;
