import wakeups from "./0001_wakeups.sql";

/** Append only: the object's schema version is the number of these that it has run. */
export const DEPLOYMENT_MIGRATIONS: readonly string[] = [wakeups];
