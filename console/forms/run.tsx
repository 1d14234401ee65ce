// What a session is made from, whether a person, a schedule or a trigger starts it.
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { showUsd } from "../../src/client/text.ts";
import { LIMITS } from "../../src/limits.ts";
import type { Session } from "../../src/wire/anthropic/schemas/sessions.ts";
import type { Trigger } from "../../src/wire/anthropic/schemas/triggers.ts";
import { can } from "../client/access.ts";
import { starterAgent, starterEnvironment } from "../client/catalog.ts";
import type { Query } from "../client/query.ts";
import { Check, Input, type Options, Reference } from "../ui/field.tsx";
import { Rows, rowsOf } from "../ui/fields.tsx";
import type { Readers, Values } from "../ui/values.ts";
import { useAgentVersions, useChoices } from "./choices.ts";
import { BudgetField, budgetFrom, capOf, limitReaders } from "./limits.tsx";

type Run = Pick<Trigger, "agent" | "environment_id" | "vault_ids" | "budget" | "belay">;
type Noun = "run" | "session";

/** Stands for the agent or the environment that the console makes when there is none. */
const STARTER = "starter";

export function showBudget(run: Run, noun: Noun): string {
  const usd = capOf(run);
  if (usd !== null) return `${showUsd(usd)} for each ${noun}`;
  return `The default: ${showUsd(LIMITS.defaultRunUsd)} for each ${noun}, or a cap on tokens if its model has no price`;
}

/** The choices and the one that is made. In a new form that is the first, and the starter if there is none. */
function useChosen(
  path: string,
  initial: string | undefined,
  starter: string,
): [Query<Options>, string, (id: string) => void] {
  const query = useChoices(path);
  const [chosen, choose] = useState(initial);
  const only: Options[number] = can("admin") ? [STARTER, starter] : ["", "None yet: an admin must make one"];
  const data = query.data?.length === 0 ? [only] : query.data;
  return [{ ...query, data }, chosen ?? data?.[0]?.[0] ?? "", choose];
}

/** `noun` is what a schedule or a trigger calls its sessions. A single session has none. */
export function SetupFields({ run, noun }: { run?: Run; noun?: Noun }): VNode {
  const [agents, agent, setAgent] = useChosen("/v1/agents", run?.agent.id, "Starter");
  const [environments, environment, setEnvironment] = useChosen("/v1/environments", run?.environment_id, "Offline");
  const [version, setVersion] = useState(run?.agent.version.toString() ?? "");
  const versions = useAgentVersions(agent === STARTER ? "" : agent);
  const chooseAgent = (id: string): void => {
    setAgent(id);
    setVersion("");
  };
  return (
    <>
      <div class="pair">
        <Reference label="Agent" name="agent" required among={agents} value={agent} set={chooseAgent} />
        <Reference
          label="Version"
          name="agent.version"
          hint="It stays at this version when the agent is edited."
          required={false}
          among={versions}
          value={version}
          set={setVersion}
        />
        <Reference
          label="Environment"
          name="environment_id"
          required
          among={environments}
          value={environment}
          set={setEnvironment}
        />
        <BudgetField usd={run && capOf(run)} hint={noun && `Of each ${noun}. Empty means the server's default.`} />
      </div>
      <VaultRows ids={run?.vault_ids} />
    </>
  );
}

/** `vaultsFrom` reads them. */
export function VaultRows({ ids }: { ids?: string[] }): VNode {
  const vaults = useChoices("/v1/vaults");
  return (
    <Rows name="vault_ids" label="Vaults" noun="vault" initial={ids?.map((id) => ({ id }))} blank={{ id: "" }}>
      {(vault, set) => <Reference label="Vault" among={vaults} value={vault.id} set={(id) => set({ id })} />}
    </Rows>
  );
}

export function vaultsFrom(values: Values): string[] {
  return rowsOf<{ id: string }>(values, "vault_ids").map(({ id }) => id);
}

/** For a copy of a session, which has the original's unless another is chosen. */
export function Replacement(props: { label: string; name: string; path: string; kept: string }): VNode {
  const { path, kept, ...field } = props;
  const query = useChoices(path);
  const [value, set] = useState("");
  return (
    <Reference {...field} among={{ ...query, data: [["", kept], ...(query.data ?? [])] }} value={value} set={set} />
  );
}

/** What only an admin may give a session. */
export function AdminFields({ belay }: { belay?: Session["belay"] }): VNode {
  return (
    <>
      <Input
        label="Days to keep a session"
        hint="After its last activity."
        name="belay.retention_days"
        type="number"
        initial={belay?.retention_days}
      />
      <Input
        label="More allowed hosts"
        hint="Besides those of the environment."
        name="belay.allowed_hosts"
        initial={belay?.allowed_hosts?.join(", ")}
      />
      <Check
        name="belay.allow_package_managers"
        label="Allow package registries"
        initial={belay?.allow_package_managers}
      />
    </>
  );
}

/** Reads the budget, the limits and `AdminFields`. */
export function settingReaders(values: Values): Readers {
  const { text, number, words, checked } = values;
  return {
    budget: () => budgetFrom(values),
    "belay.retention_days": number,
    "belay.allowed_hosts": (name) => text(name) && words(name),
    "belay.allow_package_managers": (name) => checked(name) || undefined,
    ...limitReaders(values),
  };
}

/** Reads those, `SetupFields` and the resources. It makes the starter agent and environment, if they were chosen. */
export async function runReaders(values: Values): Promise<Readers> {
  const { text, number } = values;
  const id = text("agent") === STARTER ? await starterAgent() : text("agent");
  const environmentId = text("environment_id") === STARTER ? await starterEnvironment() : text("environment_id");
  const model = text("agent.model");
  return {
    agent: () => ({ type: model ? "agent_with_overrides" : "agent", id, version: number("agent.version"), model }),
    environment_id: () => environmentId,
    vault_ids: () => vaultsFrom(values),
    resources: (name) => rowsOf(values, name),
    ...settingReaders(values),
  };
}
