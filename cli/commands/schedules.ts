import { showAge } from "../../src/client/text.ts";
import type { DeploymentRun } from "../../src/features/schedules/schemas.ts";
import type { Deployment } from "../../src/wire/anthropic/schemas/deployments.ts";
import { route } from "../client/api.ts";
import { BELAY } from "../output/invocation.ts";
import { type LimitOptions, printList } from "../output/table.ts";
import type { Context } from "./context.ts";

function showSlot(time: string | null): string {
  return time === null ? "-" : `${time.slice(0, "YYYY-MM-DDThh:mm".length)}Z`;
}

export async function list({ api, terminal }: Context): Promise<void> {
  const deployments = await printList(terminal, api.list<Deployment>("/v1/deployments"), {
    cells: {
      DEPLOYMENT: ({ id }) => id,
      STATUS: ({ status }) => status,
      WHEN: ({ schedule }) => (schedule ? `${schedule.expression} ${schedule.timezone}` : "on request"),
      NEXT: ({ belay }) => showSlot(belay.next_slot_at),
      NAME: ({ name }) => name,
    },
    empty: `No schedules yet. For a folder that defines one: ${BELAY} init NAME`,
  });
  for (const { id, belay } of deployments)
    if (belay.paused_message !== null) terminal.note(`${id} paused itself. ${belay.paused_message}`);
}

export async function runs({ api, terminal }: Context, id: string | undefined, options: LimitOptions): Promise<void> {
  // The list would answer a mistyped id with no runs.
  if (id !== undefined) await api.call(() => api.sdk.beta.deployments.retrieve(id));
  await printList(terminal, api.list<DeploymentRun>("/v1/deployment_runs", { deployment_id: id }), {
    ...options,
    cells: {
      DEPLOYMENT: ({ deployment_id }) => (id === undefined ? deployment_id : ""),
      SLOT: ({ trigger_context: cause }) => (cause.type === "schedule" ? showSlot(cause.scheduled_at) : "manual"),
      AGE: ({ created_at }) => showAge(created_at),
      STATUS: ({ belay }) => belay.status,
      SESSION: ({ session_id }) => session_id ?? "-",
      WHY: ({ belay }) => belay.message ?? "",
    },
    optional: ["DEPLOYMENT"],
    empty: "No runs yet.",
    isWhole: true,
  });
}

export async function pause({ api, terminal }: Context, id: string): Promise<void> {
  const deployment = await api.post<Deployment>(route`/v1/deployments/${id}/pause`);
  terminal.value(deployment);
  terminal.line(`Paused ${deployment.id} (${deployment.name}).`);
}

export async function unpause({ api, terminal }: Context, id: string): Promise<void> {
  const deployment = await api.post<Deployment>(route`/v1/deployments/${id}/unpause`);
  const next = deployment.belay.next_slot_at;
  terminal.value(deployment);
  const when = next === null ? "It runs only on request." : `It runs next at ${showSlot(next)}.`;
  terminal.line(`Unpaused ${deployment.id} (${deployment.name}). ${when}`);
}

export async function run({ api, terminal }: Context, id: string): Promise<void> {
  const started = await api.post<DeploymentRun>(route`/v1/deployments/${id}/run`);
  terminal.value(started);
  if (started.session_id === null) throw new Error(`The run did not start. ${started.belay.message}`);
  if (started.belay.status === "starting") terminal.note("The run is on record, but its session does not exist yet.");
  terminal.line(started.session_id);
}
