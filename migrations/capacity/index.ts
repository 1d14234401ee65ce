import claims from "./0001_claims.sql";

/** Append only: the object's schema version is the number of these that it has run. */
export const CAPACITY_MIGRATIONS: readonly string[] = [claims];
