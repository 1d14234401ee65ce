import type { VNode } from "preact";
import type { Environment, Networking } from "../../src/wire/anthropic/schemas/environments.ts";
import { post } from "../client/api.ts";
import { useList } from "../client/query.ts";
import { href } from "../client/route.ts";
import { EditEnvironment, NETWORKS, NewEnvironment, TIERS } from "../forms/environment.tsx";
import { NewWorkerKey } from "../forms/key.tsx";
import { Can } from "../ui/action.tsx";
import { Definition } from "../ui/definition.tsx";
import { Dependents } from "../ui/dependents.tsx";
import { Confirm, openDialog } from "../ui/dialog.tsx";
import { Page } from "../ui/page.tsx";
import { Empty } from "../ui/states.tsx";
import { buttonsColumn, type Column, Named, Table } from "../ui/table.tsx";
import { Time } from "../ui/time.tsx";
import { hasBuilds } from "./builds.tsx";

function describeNetwork(networking: Networking): string {
  if (networking.type === "unrestricted") return NETWORKS.unrestricted;
  const { allowed_hosts, allow_package_managers, allow_mcp_servers } = networking;
  const extras = [allow_package_managers && "package registries", allow_mcp_servers && "MCP servers"];
  return [...allowed_hosts, ...extras].filter(Boolean).join(", ") || "No network";
}

const COLUMNS: Column<Environment>[] = [
  {
    title: "Environment",
    cell: (environment) => (
      <Named id={environment.id}>
        <Definition name={environment.name} of={environment} />
      </Named>
    ),
  },
  {
    title: "Network",
    cell: ({ config }) => (config.type === "cloud" ? describeNetwork(config.networking) : "The workers' own"),
  },
  {
    title: "Sandbox",
    kind: "minor",
    cell: ({ belay, config }) => (config.type === "cloud" ? TIERS[belay.tier ?? ""] : "Self-hosted"),
  },
  {
    title: "Prepared",
    cell: (environment) => hasBuilds(environment) && <a href={href("environments", environment.id)}>Builds</a>,
  },
  { title: "Updated", kind: "minor", cell: (environment) => <Time at={environment.updated_at} /> },
  buttonsColumn((environment) => (
    <Can need="admin">
      {environment.config.type === "self_hosted" && (
        <button onClick={() => openDialog(<NewWorkerKey {...environment} />)}>Worker key</button>
      )}
      <button onClick={() => openDialog(<EditEnvironment id={environment.id} />)}>Edit</button>
      <Confirm
        verb="Archive"
        what={environment.name}
        effect="No new session can use it, for good. Its sessions go on."
        act={() => post(`/v1/environments/${environment.id}/archive`)}
      >
        <Dependents of={environment.id} />
      </Confirm>
    </Can>
  )),
];

export function EnvironmentsPage(): VNode {
  const query = useList<Environment>("/v1/environments");
  return (
    <Page
      title="Environments"
      about="Where tools run, and what they can reach."
      create={{ need: "admin", label: "New environment", form: <NewEnvironment /> }}
    >
      <Table query={query} columns={COLUMNS} empty={<Empty title="No environments yet" />} />
    </Page>
  );
}
