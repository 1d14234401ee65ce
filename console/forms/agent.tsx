import type { VNode } from "preact";
import { counted } from "../../src/client/text.ts";
import type { AgentSkill } from "../../src/features/skills/schemas.ts";
import type { Agent } from "../../src/wire/anthropic/schemas/agents.ts";
import { post } from "../client/api.ts";
import { Dependents } from "../ui/dependents.tsx";
import { FormDialog } from "../ui/dialog.tsx";
import { EditDialog } from "../ui/edit.tsx";
import { Check, Input, type Options, Reference, Select } from "../ui/field.tsx";
import { AboutSection, metadataFrom, Rows, rowsOf, Section } from "../ui/fields.tsx";
import type { Values } from "../ui/values.ts";
import { RulesSection } from "./agent-rules.tsx";
import { ApprovalsField, McpSection, toolsFrom, ToolsSection } from "./agent-tools.tsx";
import { useAgentVersions, useChoices, useSkillVersions } from "./choices.ts";
import { LimitFields, limitReaders } from "./limits.tsx";

const EFFORTS = {
  "": "The provider's default",
  low: "Low",
  medium: "Medium",
  high: "High",
  xhigh: "Extra high",
  max: "Maximum",
};

function SkillVersion({ skill, set }: { skill: AgentSkill; set: (version: string) => void }): VNode {
  return <Reference label="Version" among={useSkillVersions(skill.skill_id)} value={skill.version} set={set} />;
}

function SkillsSection({ skills = [] }: { skills: AgentSkill[] | undefined }): VNode {
  const among = useChoices("/v1/skills");
  const blank: AgentSkill = { type: "custom", skill_id: "", version: "latest" };
  return (
    <Section title="Skills" note={skills.length > 0 && counted(skills.length, "skill")}>
      <Rows name="skills" label="Skills" noun="skill" initial={skills} blank={blank}>
        {(skill, set) => (
          <>
            <Reference
              label="Skill"
              among={among}
              value={skill.skill_id}
              set={(skill_id) => set({ ...blank, skill_id })}
            />
            <SkillVersion skill={skill} set={(version) => set({ version })} />
          </>
        )}
      </Rows>
    </Section>
  );
}

/** An empty version is the newest. */
interface Member {
  id: string;
  version: string;
}

const SELF = "self";

function rosterOf(agent: Agent | undefined): { members: Member[]; definesOwn: boolean; advisor?: string } {
  const roster = agent?.multiagent;
  const open = roster?.type === "multiagent_20261001" && roster.subagents.type === "enabled" ? roster.subagents : null;
  const entries = roster?.type === "coordinator" ? roster.agents : (open?.predefined_agents ?? []);
  const pinned = entries.filter((entry) => entry.type === "agent");
  const advisor =
    roster?.type === "multiagent_20261001" ? roster.advisor : entries.find(({ type }) => type === "advisor");
  return {
    ...(advisor && "model" in advisor && { advisor: advisor.model }),
    members: pinned.map(({ id, version }) =>
      id === agent?.id ? { id: SELF, version: "" } : { id, version: `${version}` },
    ),
    definesOwn: open?.inline_agents.type === "enabled",
  };
}

function rosterFrom(values: Values, agent: Agent | undefined): object | undefined {
  const members = rowsOf<Member>(values, "multiagent").map(({ id, version }) =>
    id === SELF ? { type: SELF } : { type: "agent", id, version: Number(version) || undefined },
  );
  const definesOwn = values.checked("multiagent.inline");
  const model = values.text("multiagent.advisor");
  const hasSubagents = definesOwn || members.length > 0;
  if (!hasSubagents && !model) return undefined;
  if (!definesOwn && agent?.multiagent?.type !== "multiagent_20261001")
    return { type: "coordinator", agents: model ? [...members, { type: "advisor", model }] : members };
  const inline_agents = { type: definesOwn ? "enabled" : "disabled" };
  const subagents = hasSubagents
    ? { type: "enabled", inline_agents, predefined_agents: members }
    : { type: "disabled" };
  return { type: "multiagent_20261001", subagents, advisor: model && { type: "enabled", model } };
}

function MemberVersion({ member, set }: { member: Member; set: (version: string) => void }): VNode {
  return (
    <Reference label="Version" required={false} among={useAgentVersions(member.id)} value={member.version} set={set} />
  );
}

function SubagentsSection({ agent }: { agent: Agent | undefined }): VNode {
  const { members, definesOwn, advisor } = rosterOf(agent);
  const agents = useChoices("/v1/agents");
  const data: Options | undefined = agents.data && [
    [SELF, "Itself"],
    ...agents.data.filter(([id]) => id !== agent?.id),
  ];
  return (
    <Section title="Subagents" note={members.length > 0 && counted(members.length, "subagent")}>
      <Rows<Member>
        name="multiagent"
        label="Subagents"
        noun="subagent"
        initial={members}
        blank={{ id: "", version: "" }}
      >
        {(member, set) => (
          <>
            <Reference
              label="Agent"
              among={{ ...agents, data }}
              value={member.id}
              set={(id) => set({ id, version: "" })}
            />
            {member.id !== SELF && <MemberVersion member={member} set={(version) => set({ version })} />}
          </>
        )}
      </Rows>
      <Check name="multiagent.inline" label="It may define subagents as it works" initial={definesOwn} />
      <Input
        label="Advisor"
        hint="A second model that it may ask for advice. Empty means none."
        name="multiagent.advisor"
        initial={advisor}
      />
    </Section>
  );
}

function AgentFields({ agent }: { agent?: Agent }): VNode {
  return (
    <>
      {agent && <Dependents of={agent.id} effect="Saving makes a new version. These keep the one that they have:" />}
      <Input label="Name" name="name" required initial={agent?.name} />
      <div class="pair">
        <Input
          label="Model"
          hint="Such as anthropic/claude-sonnet-5-6, or demo."
          name="model.id"
          required
          initial={agent?.model.id}
        />
        <Select label="Effort" name="model.effort" options={EFFORTS} initial={agent?.model.effort?.type} />
      </div>
      <Input label="System prompt" name="system" rows={5} initial={agent?.system} />
      <ApprovalsField agent={agent} />
      <div>
        <ToolsSection agent={agent} serverTools={agent?.belay.tools ?? []} />
        <RulesSection rules={agent?.belay.rules} />
        <McpSection agent={agent} />
        <SkillsSection skills={agent?.skills} />
        <SubagentsSection agent={agent} />
        <Section title="Limits">
          <LimitFields limits={agent?.belay.limits} />
          <Input
            label="Seconds to wait for an approval"
            hint="Then the call is denied."
            name="belay.approval_timeout_s"
            type="number"
            initial={agent?.belay.approval_timeout_s}
          />
        </Section>
        <AboutSection of={agent} />
      </div>
    </>
  );
}

function paramsFrom(values: Values, agent?: Agent): object {
  const { patch, text, exact, number } = values;
  const rows = (name: string): unknown[] | undefined => (exact(name) === "[]" ? undefined : rowsOf(values, name));
  const fields = patch({
    name: text,
    model: () => ({ id: text("model.id"), effort: text("model.effort") ?? null }),
    system: exact,
    description: exact,
    skills: rows,
    multiagent: () => rosterFrom(values, agent),
    metadata: () => metadataFrom(values, agent),
    "belay.rules": rows,
    "belay.tools": rows,
    "belay.approval_timeout_s": number,
    ...limitReaders(values),
  });
  return { ...fields, ...toolsFrom(values, agent) };
}

export function NewAgent(): VNode {
  return (
    <FormDialog title="New agent" verb="Save" submit={(values) => post("/v1/agents", paramsFrom(values))}>
      <AgentFields />
    </FormDialog>
  );
}

export function EditAgent({ id }: { id: string }): VNode {
  return (
    <EditDialog<Agent>
      title="Edit the agent"
      path={`/v1/agents/${id}`}
      changes={paramsFrom}
      guard={({ version }) => ({ version })}
    >
      {(agent) => <AgentFields agent={agent} />}
    </EditDialog>
  );
}
