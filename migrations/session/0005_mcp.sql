-- What MCP servers that keep state know each thread by. It is in no log, so that no reader or fork has it.
CREATE TABLE mcp_tickets (line TEXT PRIMARY KEY, session_id TEXT NOT NULL, protocol_version TEXT NOT NULL) STRICT;
