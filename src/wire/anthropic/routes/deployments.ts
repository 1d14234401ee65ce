import { z } from "zod";
import { RequestError } from "../../../core/errors.ts";
import { BROWSE, RUN } from "../../../features/keys/access.ts";
import { deploymentView } from "../../../features/schedules/definition.ts";
import { getRun, listRuns } from "../../../features/schedules/rows.ts";
import { DeploymentRun, DeploymentRunPage, DeploymentStatus } from "../../../features/schedules/schemas.ts";
import { concealed } from "../../../features/vaults/credentials.ts";
import { Reference } from "../../../store/fields.ts";
import { CREATED_AT_PARAMS, LIST_PARAMS, listFilter, PAGE_PARAMS } from "../../http/list-query.ts";
import { type ApiContext, Routes, strictQuery } from "../../http/router.ts";
import { tokenIn } from "../../planning/resources.ts";
import { DeploymentRequests, listDeployments, loadDeployment } from "../catalog/deployments.ts";
import { schedulePorts } from "../catalog/plan-run.ts";
import { Deployment, DeploymentCreate, DeploymentPage, DeploymentUpdate } from "../schemas/deployments.ts";

/** A key that is not an admin may change or run only the deployments that act as it. */
export const deploymentRoutes = new Routes("Deployments");

function requests(c: ApiContext, { resources }: DeploymentUpdate = {}): DeploymentRequests {
  const [ports, identity] = [schedulePorts(c.var.store, c.env), c.var.identity];
  return new DeploymentRequests(ports, resources?.some(tokenIn) ? concealed(identity, ports.keyring()) : identity);
}

deploymentRoutes.add(
  "POST /v1/deployments",
  "Create a deployment, which starts sessions on a schedule or on request",
  { id: "createDeployment", scopes: RUN, body: DeploymentCreate, answer: Deployment },
  ({ c, body }) => requests(c, body).create(body),
);

deploymentRoutes.add(
  "GET /v1/deployments",
  "List deployments",
  {
    id: "listDeployments",
    scopes: BROWSE,
    query: strictQuery({ ...LIST_PARAMS, agent_id: Reference.optional(), status: DeploymentStatus.optional() }),
    answer: DeploymentPage,
  },
  ({ store, query: { agent_id, status, ...query } }) => {
    const filter = listFilter(query);
    if (status && filter.includeArchived) {
      throw new RequestError("invalid", "query parameter status: cannot be combined with include_archived");
    }
    return listDeployments(store, { ...filter, agentId: agent_id, status });
  },
);

deploymentRoutes.add(
  "GET /v1/deployments/{id}",
  "Get a deployment",
  { id: "getDeployment", scopes: BROWSE, answer: Deployment },
  async ({ store, params }) => deploymentView((await loadDeployment(store, params.id)).resource, Date.now()),
);

deploymentRoutes.add(
  "POST /v1/deployments/{id}",
  "Update a deployment, for the runs that have not started",
  { id: "updateDeployment", scopes: RUN, body: DeploymentUpdate, answer: Deployment },
  ({ c, params, body }) => requests(c, body).update(params.id, body),
);

for (const [action, summary] of [
  ["pause", "Pause a deployment's schedule"],
  ["unpause", "Resume a deployment's schedule, from its next slot"],
  ["archive", "Archive a deployment, which ends its schedule for good"],
] as const) {
  deploymentRoutes.add(
    `POST /v1/deployments/{id}/${action}`,
    summary,
    { id: `${action}Deployment`, scopes: RUN, answer: Deployment },
    ({ c, params }) => requests(c)[action](params.id),
  );
}

deploymentRoutes.add(
  "POST /v1/deployments/{id}/run",
  "Run a deployment now, even if it is paused",
  {
    id: "runDeployment",
    scopes: RUN,
    answer: DeploymentRun,
    says: "The run, with its session or the reason that it has none.",
  },
  ({ c, params }) => requests(c).run(params.id),
);

const RunListQuery = strictQuery({
  ...PAGE_PARAMS,
  ...CREATED_AT_PARAMS,
  deployment_id: Reference.optional(),
  has_error: z.enum(["true", "false"]).optional().describe("Whether the run has an error in place of a session."),
  trigger_type: z.enum(["schedule", "manual"]).optional(),
});

deploymentRoutes.add(
  "GET /v1/deployment_runs",
  "List runs, skipped slots included",
  { id: "listDeploymentRuns", scopes: BROWSE, query: RunListQuery, answer: DeploymentRunPage },
  ({ store, query }) =>
    listRuns(store, {
      ...listFilter(query),
      deploymentId: query.deployment_id,
      hasError: query.has_error && query.has_error === "true",
      trigger: query.trigger_type,
    }),
);

deploymentRoutes.add(
  "GET /v1/deployment_runs/{id}",
  "Get a run",
  { id: "getDeploymentRun", scopes: BROWSE, answer: DeploymentRun },
  ({ store, params }) => getRun(store, params.id),
);
