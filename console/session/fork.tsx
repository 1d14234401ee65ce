import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Agent } from "../../src/wire/anthropic/schemas/agents.ts";
import type { Session } from "../../src/wire/anthropic/schemas/sessions.ts";
import { can } from "../client/access.ts";
import { post } from "../client/api.ts";
import { choices } from "../client/catalog.ts";
import { useQuery } from "../client/query.ts";
import { go } from "../client/route.ts";
import { Replacement } from "../forms/run.tsx";
import { FormDialog, openDialog } from "../ui/dialog.tsx";
import { Choice, Input, type Options } from "../ui/field.tsx";
import type { Values } from "../ui/values.ts";
import { hasCheckpoints } from "./summary.tsx";

const KEPT = "As in this session";

function ForkDialog({ session, at }: { session: Session; at: string }): VNode {
  const query = useQuery("agents", () => choices<Agent>("/v1/agents"));
  const [agentId, setAgentId] = useState("");
  const agents = query.data ?? [];
  const options: Options = [
    ["", KEPT],
    ...agents.map(({ id, name, version }): Options[number] => [id, `${name}, version ${version}`]),
  ];
  const agent = agents.find(({ id }) => id === agentId) ?? session.agent;
  const fork = async ({ text, exact }: Values): Promise<void> => {
    const system = exact("system") ?? "";
    // A text area has no carriage returns, and a prompt that was left alone must keep them.
    const isEdited = system !== (agent.system ?? "").replaceAll(/\r\n?/g, "\n");
    const chosen = { agent: text("agent"), model: text("model"), environment_id: text("environment_id") };
    const params = { at, ...chosen, ...(isEdited && { system }) };
    go("sessions", (await post<Session>(`/v1/belay/sessions/${session.id}/fork`, params)).id);
  };
  return (
    <FormDialog title="Fork the session" verb="Fork" submit={fork}>
      <p>A new session starts with the conversation and the files of this point, and waits for your message.</p>
      <div class="pair">
        <Choice
          label="Agent"
          name="agent"
          hint={query.problem ?? "Another brings its own tools and rules."}
          options={options}
          value={agentId}
          set={setAgentId}
        />
        <Input label="Model" hint="Empty keeps the agent's." name="model" placeholder={agent.model.id} />
      </div>
      <Input
        key={agentId}
        label="System prompt"
        name="system"
        hint="A change is for the fork alone."
        rows={6}
        initial={agent.system}
      />
      <Replacement label="Environment" name="environment_id" path="/v1/environments" kept={KEPT} />
    </FormDialog>
  );
}

interface Props {
  session: Session;
  /** The event after which the fork begins. There is none until something has been said. */
  at: string | undefined;
  label?: string;
  class?: string;
}

export function ForkButton({ session, at, label = "Fork", ...attributes }: Props): VNode | null {
  if (at === undefined || !can("run") || !hasCheckpoints(session)) return null;
  return (
    <button {...attributes} onClick={() => openDialog(<ForkDialog session={session} at={at} />)}>
      {label}
    </button>
  );
}
