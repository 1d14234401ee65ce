import log from "./0001_log.sql";
import workspace from "./0002_workspace.sql";
import secrets from "./0003_secrets.sql";
import trace from "./0004_trace.sql";
import mcp from "./0005_mcp.sql";

/** Append only: an object's schema version is the number of these that it has run. */
export const SESSION_MIGRATIONS: readonly string[] = [log, workspace, secrets, trace, mcp];
