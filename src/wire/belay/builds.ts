import { RequestError } from "../../core/errors.ts";
import { requireAbility } from "../../core/policy/abilities.ts";
import { ADMIN, BROWSE } from "../../features/keys/access.ts";
import { BUILD_METHODS, startBuild } from "../../features/prepared/builder.ts";
import { Build, BuildPage } from "../../features/prepared/schemas.ts";
import { isPrepared } from "../../features/prepared/version.ts";
import { sessionClient } from "../../runtime/rpc.ts";
import { newestFirst } from "../../store/pages.ts";
import { getEnvironment } from "../anthropic/catalog/environments.ts";
import { usableEnvironment } from "../anthropic/catalog/start-session.ts";
import { PAGE_PARAMS } from "../http/list-query.ts";
import { Routes, strictQuery } from "../http/router.ts";

export const buildRoutes = new Routes("Environments");

buildRoutes.add(
  "POST /v1/belay/environments/{id}/builds",
  "Build an environment now, while its last good build stays in use",
  { id: "buildEnvironment", scopes: ADMIN, answer: Build, says: "The new build, or the one that was under way." },
  async ({ store, env, params }) => {
    const environment = await usableEnvironment(store, params.id);
    requireAbility({ environment }, "sandbox", "A build");
    if (!isPrepared(environment)) {
      throw new RequestError("invalid", "It has nothing to build: no packages, belay.prepare or belay.repositories.");
    }
    return startBuild((id) => sessionClient(env, id, BUILD_METHODS), environment, { anew: true });
  },
);

buildRoutes.add(
  "GET /v1/belay/environments/{id}/builds",
  "List an environment's builds, newest first",
  { id: "listEnvironmentBuilds", scopes: BROWSE, query: strictQuery(PAGE_PARAMS), answer: BuildPage },
  async ({ store, params, query }) => {
    const { id } = await getEnvironment(store, params.id);
    return newestFirst<Build>(store, "environment_builds", query, [["environment_id = ?", id]]);
  },
);
