import type { z } from "zod";
import { ADMIN, BROWSE } from "../../features/keys/access.ts";
import { askTrigger } from "../../features/triggers/client.ts";
import { TriggerDeliveryPage, TriggerDeliveryStatus } from "../../features/triggers/schemas.ts";
import { concealed } from "../../features/vaults/credentials.ts";
import { pageOf } from "../../store/paging.ts";
import { listResources } from "../../store/resources.ts";
import { planPorts } from "../anthropic/catalog/plan-run.ts";
import { loadTrigger, TriggerRequests } from "../anthropic/catalog/triggers.ts";
import { NewTrigger, SecretRotation, Trigger, TriggerCreate, TriggerUpdate } from "../anthropic/schemas/triggers.ts";
import { LIST_PARAMS, listFilter, PAGE_PARAMS } from "../http/list-query.ts";
import { type ApiContext, Routes, strictQuery } from "../http/router.ts";

const TriggerPage = pageOf(Trigger, "TriggerPage");

/** A trigger lets outside people start sessions and answer approvals, so only an admin may change one. */
export const triggerRoutes = new Routes("Triggers");

/** A body that may hold a secret leaves no fingerprint against which a guess could be tested. */
function requests(c: ApiContext, mayHoldSecret = false): TriggerRequests {
  const [ports, identity] = [planPorts(c.var.store, c.env), c.var.identity];
  return new TriggerRequests(ports, mayHoldSecret ? concealed(identity, ports.keyring()) : identity, c.req.url);
}

triggerRoutes.add(
  "POST /v1/belay/triggers",
  "Create a trigger, which starts and continues sessions on outside events",
  {
    id: "createTrigger",
    scopes: ADMIN,
    body: TriggerCreate,
    answer: NewTrigger,
    says: "The trigger, with its signing secret.",
  },
  ({ c, body }) => requests(c, true).create(body),
);

triggerRoutes.add(
  "GET /v1/belay/triggers",
  "List triggers",
  { id: "listTriggers", scopes: BROWSE, query: strictQuery(LIST_PARAMS), answer: TriggerPage },
  async ({ store, query }) => (await listResources(store, "trigger", listFilter(query))) as z.infer<typeof TriggerPage>,
);

triggerRoutes.add(
  "GET /v1/belay/triggers/{id}",
  "Get a trigger",
  { id: "getTrigger", scopes: BROWSE, answer: Trigger },
  async ({ store, params }) => (await loadTrigger(store, params.id)).trigger,
);

triggerRoutes.add(
  "POST /v1/belay/triggers/{id}",
  "Update a trigger",
  { id: "updateTrigger", scopes: ADMIN, body: TriggerUpdate, answer: Trigger },
  ({ c, params, body }) => requests(c, true).update(params.id, body),
);

for (const [action, summary] of [
  ["pause", "Pause a trigger, which then ignores its deliveries"],
  ["unpause", "Resume a trigger"],
  ["archive", "Archive a trigger, which ends it for good and erases its secrets"],
] as const) {
  triggerRoutes.add(
    `POST /v1/belay/triggers/{id}/${action}`,
    summary,
    { id: `${action}Trigger`, scopes: ADMIN, answer: Trigger },
    ({ c, params }) => requests(c)[action](params.id),
  );
}

triggerRoutes.add(
  "POST /v1/belay/triggers/{id}/rotate_secret",
  "Replace a trigger's signing secret",
  {
    id: "rotateTriggerSecret",
    scopes: ADMIN,
    body: SecretRotation,
    answer: NewTrigger,
    says: "The trigger, with its new secret.",
  },
  ({ c, params, body }) => requests(c).rotateSecret(params.id, body),
);

triggerRoutes.add(
  "GET /v1/belay/triggers/{id}/deliveries",
  "List what a trigger received, newest first, with what became of it",
  {
    id: "listTriggerDeliveries",
    scopes: BROWSE,
    query: strictQuery({ ...PAGE_PARAMS, status: TriggerDeliveryStatus.optional() }),
    answer: TriggerDeliveryPage,
  },
  async ({ store, env, params, query }) => {
    const { trigger } = await loadTrigger(store, params.id);
    return askTrigger(env, trigger.id, (object) => object.listDeliveries(query));
  },
);
