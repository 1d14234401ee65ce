import { waitUntil } from "cloudflare:workers";
import { countSessions } from "../../features/fleet/counts.ts";
import { relistOutdated } from "../../features/fleet/object.ts";
import { SessionCounts } from "../../features/fleet/schemas.ts";
import { BROWSE } from "../../features/keys/access.ts";
import { LIMITS } from "../../limits.ts";
import { FILTER_PARAMS, sessionFilter } from "../anthropic/routes/session-filter.ts";
import { withMetadataParams } from "../http/list-query.ts";
import { Routes, strictQuery } from "../http/router.ts";

export const countRoutes = new Routes("Sessions");

countRoutes.add(
  "GET /v1/belay/session_counts",
  "Count sessions by state, and those that a stop would reach",
  {
    id: "countSessions",
    scopes: BROWSE,
    description: "It takes the filters of the list of sessions, and leaves out those that are archived.",
    query: withMetadataParams(strictQuery(FILTER_PARAMS)),
    answer: SessionCounts,
    says: `The counts. Each ends at ${LIMITS.countedSessions}.`,
  },
  ({ store, env, query }) => {
    // The rows that release 0.1.0 wrote count for nothing until they have a state.
    waitUntil(relistOutdated(store, env));
    return countSessions(store, sessionFilter(query));
  },
);
