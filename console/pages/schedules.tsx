import type { VNode } from "preact";
import type { Dependency } from "../../src/wire/anthropic/schemas/dependencies.ts";
import type { Deployment } from "../../src/wire/anthropic/schemas/deployments.ts";
import { useList } from "../client/query.ts";
import { href } from "../client/route.ts";
import { NewSchedule } from "../forms/schedule.tsx";
import { Page } from "../ui/page.tsx";
import { Empty, Problem } from "../ui/states.tsx";
import { type Column, Named, Table } from "../ui/table.tsx";
import { Time } from "../ui/time.tsx";
import { Cron, upcomingOf } from "./schedule.tsx";
import { Status, useGone } from "./unattended.tsx";

/** `gone` has what schedules use and has been removed. */
const columnsWith = (gone: Dependency[] | undefined): Column<Deployment>[] => [
  {
    title: "Schedule",
    cell: ({ id, name }) => (
      <Named id={id} href={href("schedules", id)}>
        {name}
      </Named>
    ),
  },
  { title: "Status", cell: (deployment) => gone && <Status of={deployment} gone={gone} /> },
  { title: "When", cell: (deployment) => <Cron deployment={deployment} /> },
  {
    title: "Last scheduled run",
    kind: "minor",
    cell: ({ schedule }) => (schedule?.last_run_at ? <Time at={schedule.last_run_at} /> : "None"),
  },
  {
    title: "Next run",
    kind: "number",
    cell: (deployment) => {
      const [next] = gone ? upcomingOf(deployment, gone) : [];
      return next && <Time at={next} />;
    },
  },
];

export function SchedulesPage(): VNode {
  const gone = useGone("deployment");
  const query = useList<Deployment>("/v1/deployments", {}, true);
  const none = (
    <Empty title="No schedules yet">
      <p>A schedule starts a session at set times, with nobody connected.</p>
    </Empty>
  );
  return (
    <Page
      title="Schedules"
      about="The API calls them deployments."
      create={{ need: "run", label: "New schedule", form: <NewSchedule /> }}
    >
      <Problem text={query.problem ? null : gone.problem} retry={gone.reload} />
      <Table query={query} columns={columnsWith(gone.data)} empty={none} />
    </Page>
  );
}
