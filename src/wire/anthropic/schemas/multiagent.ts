import { z } from "zod";
import { AgentSkill } from "../../../features/skills/schemas.ts";
import { LIMITS } from "../../../limits.ts";
import { namedStrictObject, otherVariants, Reference, Version } from "../../../store/fields.ts";
import { AgentTool } from "./agent-tools.ts";
import { McpServers } from "./mcp.ts";
import { ModelConfig } from "./model-config.ts";
import { AgentSettings } from "./run-settings.ts";

const Disabled = z.strictObject({ type: z.literal("disabled") });
const Switch = z.union([z.strictObject({ type: z.literal("enabled") }), Disabled]);

export const Advisor = namedStrictObject("Advisor", { type: z.literal("advisor"), model: Reference });
type Advisor = z.infer<typeof Advisor>;
const AdvisorSwitch = z.discriminatedUnion("type", [
  z.strictObject({ type: z.literal("enabled"), model: Reference }),
  Disabled,
]);

/** Who an agent may delegate to, with `Member` as the way that each is shown. */
export type Roster<Member> =
  | { type: "coordinator"; agents: (Member | Advisor)[] }
  | {
      type: "multiagent_20261001";
      subagents:
        | { type: "enabled"; inline_agents: z.infer<typeof Switch>; predefined_agents: Member[] }
        | { type: "disabled" };
      workflows: { type: "disabled" };
      advisor: z.infer<typeof AdvisorSwitch>;
    };

function rosterSchema<Member>(member: z.ZodType<Member>): z.ZodType<Roster<Member>> {
  const enabled = z.object({ type: z.literal("enabled"), inline_agents: Switch, predefined_agents: z.array(member) });
  return z.union([
    z.object({ type: z.literal("coordinator"), agents: z.array(z.union([member, Advisor])) }),
    z.object({
      type: z.literal("multiagent_20261001"),
      subagents: z.union([enabled, Disabled]),
      workflows: Disabled,
      advisor: AdvisorSwitch,
    }),
  ]);
}

/** What an agent is, wherever it shows: in the catalogue, in a session, or in one of its threads. */
export const AGENT_DEFINITION = {
  name: z.string(),
  description: z.string().nullable(),
  model: ModelConfig,
  system: z.string().nullable(),
  tools: z.array(AgentTool),
  mcp_servers: McpServers,
  skills: z.array(AgentSkill),
  execution_identity: z.object({ type: z.literal("service_account") }),
  belay: AgentSettings,
};

const AgentReference = z.object({ type: z.literal("agent"), id: z.string(), version: Version });
export type AgentReference = z.infer<typeof AgentReference>;
export const Multiagent = rosterSchema(AgentReference).meta({ id: "Multiagent" });

export const ThreadAgent = AgentReference.extend(AGENT_DEFINITION).meta({ id: "ThreadAgent" });
export type ThreadAgent = z.infer<typeof ThreadAgent>;
export const SessionMultiagent = rosterSchema(ThreadAgent).meta({ id: "SessionMultiagent" });

const MEMBERS = [
  z.strictObject({ type: z.literal("agent"), id: Reference, version: Version.nullish() }),
  z.strictObject({ type: z.literal("self") }),
] as const;
const MemberParams = z.union([
  Reference,
  z.discriminatedUnion("type", MEMBERS, otherVariants("these are agents and self")),
]);
export type MemberParams = z.infer<typeof MemberParams>;
const Members = z.array(MemberParams).max(LIMITS.rosterAgents);

const Entries = z
  .array(
    z.union([
      Reference,
      z.discriminatedUnion("type", [...MEMBERS, Advisor], otherVariants("a roster holds agents, self and an advisor")),
    ]),
  )
  .min(1)
  .max(LIMITS.rosterAgents)
  .refine((entries) => entries.filter(isAdvisor).length <= 1, "may have only one advisor");

const onlyOff = (what: string): z.ZodType<{ type: "disabled" } | null | undefined> =>
  z.discriminatedUnion("type", [Disabled], otherVariants(`Belay has no ${what}`)).nullish();

const Subagents = z.discriminatedUnion("type", [
  z.strictObject({ type: z.literal("enabled"), inline_agents: Switch.nullish(), predefined_agents: Members.nullish() }),
  Disabled,
]);

/** Parses with every default filled in. Workflows are on by default in the SDK's types, and off here. */
export const MultiagentParams = z
  .discriminatedUnion("type", [
    z.strictObject({ type: z.literal("coordinator"), agents: Entries }),
    z.strictObject({
      type: z.literal("multiagent_20261001"),
      subagents: Subagents.nullish(),
      workflows: onlyOff("workflows"),
      advisor: AdvisorSwitch.nullish(),
    }),
  ])
  .transform((params): Roster<MemberParams> => {
    if (params.type === "coordinator") return params;
    const off = { type: "disabled" } as const;
    const asked = params.subagents ?? { type: "enabled" };
    const subagents =
      asked.type === "disabled"
        ? off
        : {
            type: asked.type,
            inline_agents: asked.inline_agents ?? { type: "enabled" as const },
            predefined_agents: asked.predefined_agents ?? [],
          };
    return { type: params.type, subagents, workflows: off, advisor: params.advisor ?? off };
  });

function isAdvisor(entry: unknown): entry is Advisor {
  return (entry as Partial<Advisor>).type === "advisor";
}

/** The advisor's model. */
export function advisorOf(roster: Roster<unknown> | null): string | undefined {
  if (roster?.type === "coordinator") return roster.agents.find(isAdvisor)?.model;
  return roster?.advisor.type === "enabled" ? roster.advisor.model : undefined;
}

export function membersOf<Member>(roster: Roster<Member> | null): Member[] {
  if (roster?.type === "coordinator") return roster.agents.filter((entry): entry is Member => !isAdvisor(entry));
  return roster?.subagents.type === "enabled" ? roster.subagents.predefined_agents : [];
}

export function withMembers<Member>(roster: Roster<unknown>, members: Member[]): Roster<Member> {
  if (roster.type === "coordinator") return { ...roster, agents: [...members, ...roster.agents.filter(isAdvisor)] };
  const { subagents } = roster;
  return {
    ...roster,
    subagents: subagents.type === "enabled" ? { ...subagents, predefined_agents: members } : subagents,
  };
}

export function allowsSubagents(roster: Roster<unknown> | null): boolean {
  const subagents = roster?.type === "multiagent_20261001" ? roster.subagents : null;
  return membersOf(roster).length > 0 || (subagents?.type === "enabled" && subagents.inline_agents.type === "enabled");
}
