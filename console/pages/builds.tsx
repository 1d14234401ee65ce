import type { VNode } from "preact";
import type { Build } from "../../src/features/prepared/schemas.ts";
import type { Environment } from "../../src/wire/anthropic/schemas/environments.ts";
import { post } from "../client/api.ts";
import { useList, useResource } from "../client/query.ts";
import { ActionButton } from "../ui/action.tsx";
import { badgeOf, type Statuses } from "../ui/badge.tsx";
import { Page } from "../ui/page.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { type Column, Named, Table } from "../ui/table.tsx";
import { Time } from "../ui/time.tsx";

const STATUSES: Statuses<Build["status"]> = {
  building: ["Building", "warn"],
  ready: ["Ready", "good"],
  failed: ["Failed", "bad"],
};

const COLUMNS: Column<Build>[] = [
  {
    title: "Build",
    cell: ({ id, created_at, error }) => (
      <>
        <Named id={id}>
          <Time at={created_at} full />
        </Named>
        {error !== null && (
          <pre class="build-error" tabIndex={0}>
            {error}
          </pre>
        )}
      </>
    ),
  },
  { title: "Status", cell: ({ status }) => badgeOf(STATUSES[status]) },
  { title: "Version", kind: "minor", cell: ({ version }) => <code>{version}</code> },
  { title: "Finished", kind: "minor", cell: ({ finished_at }) => finished_at && <Time at={finished_at} /> },
];

export function hasBuilds({ belay, config }: Environment): boolean {
  if (config.type !== "cloud") return false;
  const hasPackages = Object.values(config.packages).some((names) => Array.isArray(names) && names.length > 0);
  return hasPackages || Boolean(belay.prepare || belay.repositories?.length);
}

export function BuildsPage({ id }: { id: string }): VNode {
  const path = `/v1/belay/environments/${id}/builds`;
  const environment = useResource<Environment>(`/v1/environments/${id}`);
  const builds = useList<Build>(path, {}, true);
  const { data } = environment;
  const actions = data && hasBuilds(data) && data.archived_at === null && (
    <ActionButton need="admin" class="primary" act={() => post(path)}>
      Build now
    </ActionButton>
  );
  return (
    <Page
      title={data ? `Builds of ${data.name}` : "Builds"}
      about="A session starts from the newest good build of its version."
      actions={actions}
    >
      <Loaded query={environment}>
        {() => <Table query={builds} columns={COLUMNS} empty={<Empty title="No builds yet" />} />}
      </Loaded>
    </Page>
  );
}
