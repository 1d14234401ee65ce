import type { VNode } from "preact";
import { counted } from "../../src/client/text.ts";
import type { Agent } from "../../src/wire/anthropic/schemas/agents.ts";
import { post } from "../client/api.ts";
import { useList } from "../client/query.ts";
import { POLICIES, toolsetOf } from "../forms/agent-tools.tsx";
import { EditAgent, NewAgent } from "../forms/agent.tsx";
import { Can } from "../ui/action.tsx";
import { Definition } from "../ui/definition.tsx";
import { Dependents } from "../ui/dependents.tsx";
import { Confirm, openDialog } from "../ui/dialog.tsx";
import { Page } from "../ui/page.tsx";
import { Empty } from "../ui/states.tsx";
import { buttonsColumn, type Column, Named, Table } from "../ui/table.tsx";
import { Time } from "../ui/time.tsx";

const COLUMNS: Column<Agent>[] = [
  {
    title: "Agent",
    cell: (agent) => (
      <Named id={agent.id}>
        <Definition name={agent.name} of={agent} />
      </Named>
    ),
  },
  { title: "Model", cell: ({ model }) => model.id },
  {
    title: "Default policy",
    kind: "minor",
    cell: (agent) => {
      const state = toolsetOf(agent)?.default_config;
      const policy = state && (state.enabled ? POLICIES[state.permission_policy.type] : "Off");
      const rules = agent.belay.rules?.length ?? 0;
      return `${policy ?? "No built-in tools"}${rules > 0 ? `, with ${counted(rules, "rule")}` : ""}`;
    },
  },
  { title: "Version", kind: "minor", cell: ({ version }) => version },
  { title: "Updated", kind: "minor", cell: (agent) => <Time at={agent.updated_at} /> },
  buttonsColumn((agent) => (
    <Can need="admin">
      <button onClick={() => openDialog(<EditAgent id={agent.id} />)}>Edit</button>
      <Confirm
        verb="Archive"
        what={agent.name}
        effect="No new session can use it, for good. Its sessions go on."
        act={() => post(`/v1/agents/${agent.id}/archive`)}
      >
        <Dependents of={agent.id} />
      </Confirm>
    </Can>
  )),
];

export function AgentsPage(): VNode {
  return (
    <Page
      title="Agents"
      about="A model, a prompt and tools. Each edit makes a new version."
      create={{ need: "admin", label: "New agent", form: <NewAgent /> }}
    >
      <Table query={useList<Agent>("/v1/agents")} columns={COLUMNS} empty={<Empty title="No agents yet" />} />
    </Page>
  );
}
