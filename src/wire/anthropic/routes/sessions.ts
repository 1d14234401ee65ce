import { waitUntil } from "cloudflare:workers";
import { z } from "zod";
import type { Env } from "../../../env.ts";
import { libraryOf } from "../../../features/files/library.ts";
import { relistOutdated } from "../../../features/fleet/object.ts";
import { ADMIN, BROWSE, orWorker, RUN, WATCH } from "../../../features/keys/access.ts";
import { concealed } from "../../../features/vaults/credentials.ts";
import { Keyring } from "../../../features/vaults/keyring.ts";
import { LIST_PARAMS, listFilter, withMetadataParams } from "../../http/list-query.ts";
import { Routes, strictQuery } from "../../http/router.ts";
import { repositoryTokensOf, tokenIn } from "../../planning/resources.ts";
import { startSession, withoutGuessing } from "../../planning/start.ts";
import { requireToStart } from "../catalog/permissions.ts";
import { listSessions } from "../catalog/session-index.ts";
import { planSession } from "../catalog/start-session.ts";
import { DeletedSession, Session, SessionCreate, SessionPage, SessionUpdate } from "../schemas/sessions.ts";
import { sessionObject } from "../session.ts";
import { sessionForClient } from "./client.ts";
import { FILTER_PARAMS, sessionFilter } from "./session-filter.ts";

export const sessionRoutes = new Routes("Sessions");

const SessionListQuery = withMetadataParams(
  strictQuery({ ...LIST_PARAMS, ...FILTER_PARAMS, order: z.enum(["asc", "desc"]).default("desc") }),
);

/** A row that release 0.1.0 wrote has no state, so its session is asked. One that is out of reach shows its row's status. */
async function withState(env: Env, listed: Session): Promise<Session> {
  if (Object.hasOwn(listed, "belay_status")) return listed;
  const state = listed.status === "rescheduling" ? "retrying" : listed.status === "running" ? "running" : "idle";
  const guessed: Session = {
    ...listed,
    belay_status: { state, error: null, running_jobs: 0 },
    belay_origin: null,
    belay_key_id: null,
  };
  return sessionObject(env, listed.id)
    .retrieve()
    .catch(() => guessed);
}

sessionRoutes.add(
  "POST /v1/sessions",
  "Create a session",
  { id: "createSession", scopes: RUN, body: SessionCreate, answer: Session },
  async ({ c, store, env, caller, identity, body }) => {
    await requireToStart(store, caller, body);
    const asked = body.resources ?? [];
    const request = body.initial_events?.length ? identity : withoutGuessing(identity);
    return startSession(
      store,
      asked.some(tokenIn) ? concealed(request, new Keyring(env.BELAY_VAULT_KEY)) : request,
      () => planSession({ store, files: libraryOf(store, env) }, body),
      (id, plan) =>
        sessionForClient(c, id).create(
          { ...plan, keyId: caller.key.id, initialEvents: body.initial_events ?? [] },
          repositoryTokensOf(asked, plan.resources),
        ),
    );
  },
);

sessionRoutes.add(
  "GET /v1/sessions",
  "List sessions, from an index that may trail them by a moment",
  {
    id: "listSessions",
    scopes: BROWSE,
    description: "It also takes `metadata[KEY]=VALUE`, for any number of keys.",
    query: SessionListQuery,
    answer: SessionPage,
  },
  async ({ store, env, query }) => {
    const page = await listSessions(store, { ...sessionFilter(query), ...listFilter(query), order: query.order });
    // The hourly cron would get to it, but a filter misses the rows with no state until then.
    if (query.belay_state) waitUntil(relistOutdated(store, env));
    return { ...page, data: await Promise.all(page.data.map((listed) => withState(env, listed))) };
  },
);

sessionRoutes.add(
  "GET /v1/sessions/{id}",
  "Get a session",
  { id: "getSession", scopes: orWorker(WATCH, "session"), answer: Session },
  ({ c, params }) => sessionForClient(c, params.id).retrieve(),
);

sessionRoutes.add(
  "POST /v1/sessions/{id}",
  "Update a session",
  { id: "updateSession", scopes: RUN, body: SessionUpdate, answer: Session },
  ({ env, identity, params, body }) => sessionObject(env, params.id).update(body, identity),
);

sessionRoutes.add(
  "POST /v1/sessions/{id}/archive",
  "Archive a session, which leaves it readable",
  { id: "archiveSession", scopes: RUN, answer: Session },
  ({ env, identity, params }) => sessionObject(env, params.id).archive(identity),
);

sessionRoutes.add(
  "DELETE /v1/sessions/{id}",
  "Delete a session, with its events and files",
  { id: "deleteSession", scopes: ADMIN, answer: DeletedSession },
  async ({ env, params: { id } }) => {
    await sessionObject(env, id).remove();
    return { type: "session_deleted", id };
  },
);
