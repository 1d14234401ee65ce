import { ADMIN, BROWSE } from "../../../features/keys/access.ts";
import { archiveResource, listResources } from "../../../store/resources.ts";
import { LIST_PARAMS, listFilter } from "../../http/list-query.ts";
import { Routes, strictQuery } from "../../http/router.ts";
import { createEnvironment, deleteEnvironment, getEnvironment, updateEnvironment } from "../catalog/environments.ts";
import {
  DeletedEnvironment,
  Environment,
  EnvironmentCreate,
  EnvironmentPage,
  EnvironmentUpdate,
} from "../schemas/environments.ts";

export const environmentRoutes = new Routes("Environments");

environmentRoutes.add(
  "POST /v1/environments",
  "Create an environment",
  { id: "createEnvironment", scopes: ADMIN, body: EnvironmentCreate, answer: Environment },
  ({ store, env, identity, body }) => createEnvironment(store, env, body, identity),
);

environmentRoutes.add(
  "GET /v1/environments",
  "List environments, newest first",
  { id: "listEnvironments", scopes: BROWSE, query: strictQuery(LIST_PARAMS), answer: EnvironmentPage },
  ({ store, query }) => listResources(store, "environment", listFilter(query)),
);

environmentRoutes.add(
  "GET /v1/environments/{id}",
  "Get an environment",
  { id: "getEnvironment", scopes: BROWSE, answer: Environment },
  ({ store, params }) => getEnvironment(store, params.id),
);

environmentRoutes.add(
  "POST /v1/environments/{id}",
  "Update an environment, for the sessions that start after",
  { id: "updateEnvironment", scopes: ADMIN, body: EnvironmentUpdate, answer: Environment },
  ({ store, env, identity, params: { id }, body }) => updateEnvironment(store, env, id, body, identity),
);

environmentRoutes.add(
  "POST /v1/environments/{id}/archive",
  "Archive an environment, so that it starts no more sessions",
  { id: "archiveEnvironment", scopes: ADMIN, answer: Environment },
  ({ store, identity, params }) => archiveResource(store, "environment", params.id, identity),
);

environmentRoutes.add(
  "DELETE /v1/environments/{id}",
  "Delete an environment",
  { id: "deleteEnvironment", scopes: ADMIN, answer: DeletedEnvironment },
  async ({ store, params: { id } }) => {
    await deleteEnvironment(store, id);
    return { type: "environment_deleted", id, environment_id: id };
  },
);
