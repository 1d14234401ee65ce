import { RUN, WATCH } from "../../../features/keys/access.ts";
import { PAGE_PARAMS } from "../../http/list-query.ts";
import { arrayParam, Routes, strictQuery } from "../../http/router.ts";
import { SessionStatus } from "../schemas/sessions.ts";
import { Thread, ThreadPage } from "../schemas/threads.ts";
import { sessionObject } from "../session.ts";

export const threadRoutes = new Routes("Threads");

const StatusesParam = arrayParam(SessionStatus);

threadRoutes.add(
  "GET /v1/sessions/{id}/threads",
  "List a session's threads, the primary one first",
  {
    id: "listThreads",
    scopes: WATCH,
    query: strictQuery({ ...PAGE_PARAMS, "statuses[]": StatusesParam, statuses: StatusesParam }),
    answer: ThreadPage,
  },
  ({ env, params, query: { limit, page, ...query } }) => {
    const statuses = query["statuses[]"] ?? query.statuses;
    return sessionObject(env, params.id).listThreads({ limit, page, statuses });
  },
);

threadRoutes.add(
  "GET /v1/sessions/{id}/threads/{thread_id}",
  "Get a thread",
  { id: "getThread", scopes: WATCH, answer: Thread },
  ({ env, params: { id, thread_id } }) => sessionObject(env, id).retrieveThread(thread_id),
);

threadRoutes.add(
  "POST /v1/sessions/{id}/threads/{thread_id}/archive",
  "Archive a subagent's thread, so that it takes no more work",
  { id: "archiveThread", scopes: RUN, answer: Thread },
  ({ env, params: { id, thread_id } }) => sessionObject(env, id).archiveThread(thread_id),
);
