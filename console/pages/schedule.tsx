import type { VNode } from "preact";
import { counted } from "../../src/client/text.ts";
import type { DeploymentRun, RunStatus } from "../../src/features/schedules/schemas.ts";
import type { Dependency } from "../../src/wire/anthropic/schemas/dependencies.ts";
import type { Deployment } from "../../src/wire/anthropic/schemas/deployments.ts";
import { caller, can } from "../client/access.ts";
import { get, post } from "../client/api.ts";
import { useList, useQuery } from "../client/query.ts";
import { href } from "../client/route.ts";
import { inWords } from "../client/wording.ts";
import { showBudget } from "../forms/run.tsx";
import { EditSchedule, OVERLAPS } from "../forms/schedule.tsx";
import { textOf } from "../session/rows.ts";
import { ActionButton } from "../ui/action.tsx";
import { badgeOf, type Statuses } from "../ui/badge.tsx";
import { Confirm, openDialog } from "../ui/dialog.tsx";
import { Facts } from "../ui/facts.tsx";
import { Page } from "../ui/page.tsx";
import { Loaded, Problem } from "../ui/states.tsx";
import { type Column, Table } from "../ui/table.tsx";
import { showMs, showTime, Time } from "../ui/time.tsx";
import { canRun, loadUses, nameAmong, OldVersion, setupFacts, Status, type Uses, whyNot } from "./unattended.tsx";

const RUN_STATUSES: Statuses<RunStatus> = {
  starting: ["Starting", "plain"],
  running: ["Running", "plain"],
  succeeded: ["Succeeded", "good"],
  failed: ["Failed", "bad"],
  cancelled: ["Cancelled", "warn"],
  skipped: ["Skipped", "warn"],
};

/** `gone` has what schedules use and has been removed. */
interface Props {
  deployment: Deployment;
  gone: Dependency[];
}

export function upcomingOf(deployment: Deployment, gone: Dependency[]): string[] {
  return (deployment.status === "active" && canRun(deployment, gone) && deployment.schedule?.upcoming_runs_at) || [];
}

export function Cron({ deployment: { schedule } }: { deployment: Deployment }): VNode {
  if (schedule === null) return <span>On demand</span>;
  return (
    <span>
      <code>{schedule.expression}</code> <span class="muted">({schedule.timezone})</span>
    </span>
  );
}

function NextRuns({ deployment, gone }: Props): VNode {
  const times = upcomingOf(deployment, gone).map((at) => (
    <div key={at}>
      {showTime(at, deployment.schedule?.timezone)}{" "}
      <span class="muted minor">
        <Time at={at} />
      </span>
    </div>
  ));
  return <>{times.length > 0 ? times : "None"}</>;
}

const COLUMNS: Column<DeploymentRun>[] = [
  {
    title: "Run",
    cell: ({ created_at, session_id }) => {
      const time = showTime(created_at);
      if (session_id === null) return time;
      return (
        <a class="row-link name" href={href("sessions", session_id)}>
          {time}
        </a>
      );
    },
  },
  {
    title: "Outcome",
    cell: ({ belay: { status, message }, error }) => (
      <>
        {badgeOf(RUN_STATUSES[status])} {inWords(message ?? error?.message ?? "")}
      </>
    ),
  },
  { title: "Trigger", kind: "minor", cell: (run) => (run.trigger_context.type === "manual" ? "By hand" : "Schedule") },
  {
    title: "Took",
    kind: "number",
    cell: ({ created_at, belay }) => belay.ended_at && showMs(Date.parse(belay.ended_at) - Date.parse(created_at)),
  },
];

type Details = Props & Uses;

async function loadDetails(path: string): Promise<Details> {
  const deployment = await get<Deployment>(path);
  return { deployment, ...(await loadUses(deployment)) };
}

/** A key that is not an admin may change only the schedules that act as it. */
function canChange({ archived_at, belay }: Deployment): boolean {
  return archived_at === null && (can("admin") || (can("run") && caller.value?.key.id === belay.key_id));
}

function Actions({ deployment, gone }: Props): VNode {
  const path = `/v1/deployments/${deployment.id}`;
  const isActive = deployment.status === "active";
  return (
    <>
      <Confirm verb="Archive" what="this schedule" effect="It never runs again." act={() => post(`${path}/archive`)} />
      <button onClick={() => openDialog(<EditSchedule id={deployment.id} />)}>Edit</button>
      {(isActive || canRun(deployment, gone)) && (
        <ActionButton need="run" act={() => post(`${path}/${isActive ? "pause" : "unpause"}`)}>
          {isActive ? "Pause" : "Resume"}
        </ActionButton>
      )}
      {canRun(deployment, gone) && (
        <ActionButton need="run" class="primary" act={() => post(`${path}/run`)}>
          Run now
        </ActionButton>
      )}
    </>
  );
}

function showMessage(event: Deployment["initial_events"][number]): string {
  if (event.type === "user.define_outcome") return `${event.description}\nUntil: ${event.rubric.content}`;
  const { content } = event;
  const others = content.filter(({ type }) => type !== "text").length;
  return textOf(content) + (others > 0 ? ` (with ${counted(others, "attachment")})` : "");
}

function ScheduleFacts(details: Details): VNode {
  const { deployment, gone } = details;
  const resources = deployment.resources.map((resource) =>
    "url" in resource
      ? resource.url
      : nameAmong(details, "file_id" in resource ? resource.file_id : resource.memory_store_id),
  );
  return (
    <Facts
      facts={[
        ["Status", <Status of={deployment} gone={gone} />],
        ["When", <Cron deployment={deployment} />],
        ["Next runs", <NextRuns deployment={deployment} gone={gone} />],
        ["Message", deployment.initial_events.map(showMessage).join("\n")],
        ...setupFacts(deployment, details),
        ["Resources", resources.join("\n") || "None"],
        ["Budget", showBudget(deployment, "run")],
        ["If a run still works", OVERLAPS[deployment.belay.overlap]],
      ]}
    />
  );
}

export function SchedulePage({ id }: { id: string }): VNode {
  const path = `/v1/deployments/${id}`;
  const query = useQuery(path, () => loadDetails(path), { polls: true });
  const runs = useList<DeploymentRun>("/v1/deployment_runs", { deployment_id: id }, true);
  const { deployment } = query.data ?? {};
  const actions = query.data && canChange(query.data.deployment) && <Actions {...query.data} />;
  const show = (details: Details): VNode => (
    <>
      <Problem text={whyNot(details.gone, "schedule") ?? inWords(details.deployment.belay.paused_message ?? "")} />
      <OldVersion {...details} of={details.deployment} path={path} canChange={canChange(details.deployment)} />
      <ScheduleFacts {...details} />
      <section class="group">
        <h2>Runs</h2>
        <Table query={runs} columns={COLUMNS} empty="It has not run yet." />
      </section>
    </>
  );
  return (
    <Page title={deployment?.name ?? "Schedule"} about={deployment?.description ?? undefined} actions={actions}>
      <Loaded query={query}>{show}</Loaded>
    </Page>
  );
}
