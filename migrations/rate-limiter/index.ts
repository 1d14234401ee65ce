import requests from "./0001_requests.sql";

/** Append only: an object's schema version is the number of these that it has run. */
export const RATE_LIMITER_MIGRATIONS: readonly string[] = [requests];
