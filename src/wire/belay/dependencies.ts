import { z } from "zod";
import { BROWSE } from "../../features/keys/access.ts";
import { Reference } from "../../store/fields.ts";
import { listDependencies } from "../anthropic/catalog/dependencies.ts";
import { DependencyList, DependentType } from "../anthropic/schemas/dependencies.ts";
import { Routes, strictQuery } from "../http/router.ts";

export const dependencyRoutes = new Routes("Deployments");

const DependencyParams = strictQuery({
  on: Reference.optional().describe("The id of what is used."),
  dependent: Reference.optional().describe("The id of what uses it."),
  dependent_type: DependentType.optional(),
  gone: z.literal("true").optional().describe("Only what is no longer usable."),
});

dependencyRoutes.add(
  "GET /v1/belay/dependencies",
  "List what agents, deployments, triggers and working sessions depend on",
  {
    id: "listDependencies",
    scopes: BROWSE,
    query: DependencyParams,
    answer: DependencyList,
    says: "The dependencies, by the type and name of their dependents.",
  },
  ({ store, query: { dependent_type, gone, ...ids } }) => {
    const query = { ...ids, dependentType: dependent_type, onlyGone: gone === "true" };
    return listDependencies(store, query, Date.now());
  },
);
