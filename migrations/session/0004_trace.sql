-- How far the trace has been sent to a collector. `state` is a cache of the trace's fold at that seq.
CREATE TABLE trace_export (
  id INTEGER PRIMARY KEY CHECK (id = 1),
  seq INTEGER NOT NULL,
  version INTEGER NOT NULL,
  state TEXT NOT NULL
);
