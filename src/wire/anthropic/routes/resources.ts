import { z } from "zod";
import { libraryOf } from "../../../features/files/library.ts";
import { FileResource } from "../../../features/files/schemas.ts";
import { RUN, WATCH } from "../../../features/keys/access.ts";
import { concealed } from "../../../features/vaults/credentials.ts";
import { Keyring } from "../../../features/vaults/keyring.ts";
import { LIMITS } from "../../../limits.ts";
import { badCursor } from "../../../store/paging.ts";
import { PageParam } from "../../http/list-query.ts";
import { Routes, strictQuery } from "../../http/router.ts";
import { planFile } from "../../planning/resources.ts";
import { SessionResource } from "../../planning/schemas.ts";
import { DeletedResource, ResourceAdd, ResourcePage, ResourceUpdate } from "../schemas/resources.ts";
import { findResource, sessionObject } from "../session.ts";

export const resourceRoutes = new Routes("Resources");

const ResourceListQuery = strictQuery({
  limit: z.coerce.number().int().min(1).max(LIMITS.pageFiles).default(LIMITS.sessionResources),
  page: PageParam,
});

/** Not every resource has an id, but each has a unique path, so paths serve as the order and the cursor. */
function resourcePage(resources: SessionResource[], { limit, page }: z.infer<typeof ResourceListQuery>): ResourcePage {
  if (page?.startsWith("/") === false) throw badCursor();
  const rest = resources
    .filter(({ mount_path }) => mount_path > (page ?? ""))
    .toSorted((a, b) => (a.mount_path < b.mount_path ? -1 : 1));
  return { data: rest.slice(0, limit), next_page: rest.length > limit ? (rest[limit - 1]?.mount_path ?? null) : null };
}

resourceRoutes.add(
  "POST /v1/sessions/{id}/resources",
  "Add a file to a session, from the model's next step",
  { id: "addResource", scopes: RUN, body: ResourceAdd, answer: FileResource },
  async ({ store, env, identity, params, body }) => {
    const resource = await planFile({ files: libraryOf(store, env) }, body, "");
    return sessionObject(env, params.id).addResource(resource, identity);
  },
);

resourceRoutes.add(
  "GET /v1/sessions/{id}/resources",
  "List a session's resources",
  { id: "listResources", scopes: WATCH, query: ResourceListQuery, answer: ResourcePage },
  async ({ env, params, query }) => {
    const { resources } = await sessionObject(env, params.id).retrieve();
    return resourcePage(resources, query);
  },
);

resourceRoutes.add(
  "GET /v1/sessions/{id}/resources/{resource_id}",
  "Get a resource",
  { id: "getResource", scopes: WATCH, answer: SessionResource },
  async ({ env, params: { id, resource_id } }) =>
    findResource((await sessionObject(env, id).retrieve()).resources, resource_id),
);

resourceRoutes.add(
  "POST /v1/sessions/{id}/resources/{resource_id}",
  "Replace a repository's token",
  { id: "updateResource", scopes: RUN, body: ResourceUpdate, answer: SessionResource },
  ({ env, identity, params: { id, resource_id }, body }) => {
    const request = concealed(identity, new Keyring(env.BELAY_VAULT_KEY));
    return sessionObject(env, id).replaceToken(resource_id, body.authorization_token, request);
  },
);

resourceRoutes.add(
  "DELETE /v1/sessions/{id}/resources/{resource_id}",
  "Take a resource from a session",
  {
    id: "deleteResource",
    scopes: RUN,
    answer: DeletedResource,
    says: "The resource is deleted. A file is unmounted before the next turn.",
  },
  async ({ env, params: { id, resource_id } }) => {
    await sessionObject(env, id).removeResource(resource_id);
    return { type: "session_resource_deleted", id: resource_id, session_resource_id: resource_id };
  },
);
