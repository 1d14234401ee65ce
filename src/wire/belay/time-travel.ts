import { isNotFound, isRefusal, RequestError } from "../../core/errors.ts";
import { newId } from "../../core/ids.ts";
import { cutOff } from "../../features/export/index.ts";
import { RUN } from "../../features/keys/access.ts";
import { LIMITS } from "../../limits.ts";
import { wasDeleted } from "../../store/deleted-sessions.ts";
import { Reference } from "../../store/fields.ts";
import { dropReceipt, once } from "../../store/once.ts";
import type { RequestIdentity } from "../../store/receipts.ts";
import type { Store } from "../../store/store.ts";
import { Session } from "../anthropic/schemas/sessions.ts";
import { bodyStream, identify, withoutParameters } from "../http/posts.ts";
import { arrayParam, BINARY, INERT_HEADERS, Routes, strictQuery } from "../http/router.ts";
import { startSession } from "../planning/start.ts";
import { asSpec, planFork } from "./plan-fork.ts";
import { ForkParams, RewindParams } from "./schemas.ts";
import { belaySession } from "./session.ts";

export const timeTravelRoutes = new Routes("Time travel");

timeTravelRoutes.add(
  "POST /v1/belay/sessions/{id}/fork",
  "Start a new session from the thread and files as they were at an event",
  {
    id: "forkSession",
    scopes: RUN,
    body: ForkParams,
    answer: Session,
    says: "The new session. It is idle, and outlives its parent.",
  },
  async ({ store, env, caller, identity, params, body }) => {
    const parent = belaySession(env, params.id);
    return startSession(
      store,
      identity,
      async () => planFork(store, caller, await parent.planFork(body.at), body),
      (id, plan) => belaySession(env, id).createFork({ ...asSpec(plan), keyId: caller.key.id }),
    );
  },
);

timeTravelRoutes.add(
  "POST /v1/belay/sessions/{id}/rewind",
  "Take an idle session's thread and files back to an event",
  { id: "rewindSession", scopes: RUN, body: RewindParams, answer: Session },
  ({ env, identity, params, body }) => belaySession(env, params.id).rewind(body.to, identity),
);

const TAR_TYPE = "application/x-tar";
const content = { [TAR_TYPE]: { schema: BINARY } };

const ImportQuery = strictQuery({
  agent: Reference.optional().describe("The id of an agent to go on with, in place of the export's."),
  model: Reference.optional(),
  environment_id: Reference.optional(),
  "vault_ids[]": arrayParam(Reference, LIMITS.sessionVaults).describe("The session gets no other vaults."),
});

timeTravelRoutes.add(
  "GET /v1/belay/sessions/{id}/export",
  "Download a session, with its history, checkpoints and files",
  // It has all the files, also those outside /workspace, which otherwise only a fork can reach.
  {
    id: "exportSession",
    scopes: RUN,
    responses: { 200: { description: "One tar. It is whole if its last member is `end.json`.", content } },
  },
  async ({ env, params: { id } }) => {
    const { body } = await belaySession(env, id).exportSession();
    const headers = { "content-type": TAR_TYPE, "content-disposition": `attachment; filename="${id}.tar"` };
    return new Response(body, { headers: { ...headers, ...INERT_HEADERS } });
  },
);

timeTravelRoutes.add(
  "POST /v1/belay/sessions/import",
  "Start a new session from an export",
  {
    id: "importSession",
    scopes: RUN,
    query: ImportQuery,
    upload: content,
    answer: Session,
    says: "The new session. It is idle.",
  },
  async ({ c, store, env, caller, query }) => {
    const { agent, model, environment_id, "vault_ids[]": vaultIds = [] } = query;
    if (withoutParameters(c.req.header("content-type")) !== TAR_TYPE) {
      throw new RequestError("invalid", `Content-Type: must be ${TAR_TYPE}`);
    }
    const choices = { agent, model, environment_id, vaultIds };
    // The body is streamed, so its length stands in for its bytes.
    const request = identify(c, JSON.stringify([choices, c.req.header("content-length")]));
    const freshId = newId("sesn");
    const id = request.key === null ? freshId : await reserveId(store, request, freshId);
    try {
      return await belaySession(env, id).importSession(caller, choices, bodyStream(c));
    } catch (error) {
      if (id !== freshId) throw isNotFound(error) ? cutOff() : error;
      if (isRefusal(error)) await dropReceipt(store, request);
      throw error;
    }
  },
);

/** The id that an earlier try of the request took, unless that session is gone, as one that was cut off soon is. */
async function reserveId(store: Store, request: RequestIdentity, freshId: string): Promise<string> {
  const reserve = (): Promise<string> => once(store, request, async () => ({ outcome: freshId, statements: [] }));
  const id = await reserve();
  if (id === freshId || !(await wasDeleted(store, id))) return id;
  await dropReceipt(store, request);
  return reserve();
}
