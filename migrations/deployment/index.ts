import wakeups from "./0001_wakeups.sql";
import outbox from "./0002_outbox.sql";

/** Append only: the object's schema version is the number of these that it has run. */
export const DEPLOYMENT_MIGRATIONS: readonly string[] = [wakeups, outbox];
