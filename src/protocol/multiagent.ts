import { z } from "zod";
import { LIMITS } from "../limits.ts";
import { AGENT_DEFINITION } from "./agent-fields.ts";
import { otherVariants, Reference, Version } from "./fields.ts";

const Disabled = z.strictObject({ type: z.literal("disabled") });
const Switch = z.union([z.strictObject({ type: z.literal("enabled") }), Disabled]);

/** Who an agent may delegate to, with `Member` as the way that each is shown. */
export type Roster<Member> =
  | { type: "coordinator"; agents: Member[] }
  | {
      type: "multiagent_20261001";
      subagents:
        | { type: "enabled"; inline_agents: z.infer<typeof Switch>; predefined_agents: Member[] }
        | { type: "disabled" };
      workflows: { type: "disabled" };
      advisor: { type: "disabled" };
    };

function rosterSchema<Member>(member: z.ZodType<Member>): z.ZodType<Roster<Member>> {
  const enabled = z.object({ type: z.literal("enabled"), inline_agents: Switch, predefined_agents: z.array(member) });
  return z.union([
    z.object({ type: z.literal("coordinator"), agents: z.array(member) }),
    z.object({
      type: z.literal("multiagent_20261001"),
      subagents: z.union([enabled, Disabled]),
      workflows: Disabled,
      advisor: Disabled,
    }),
  ]);
}

const AgentReference = z.object({ type: z.literal("agent"), id: z.string(), version: Version });
export type AgentReference = z.infer<typeof AgentReference>;
export const Multiagent = rosterSchema(AgentReference).meta({ id: "Multiagent" });

export const ThreadAgent = AgentReference.extend(AGENT_DEFINITION).meta({ id: "ThreadAgent" });
export type ThreadAgent = z.infer<typeof ThreadAgent>;
export const SessionMultiagent = rosterSchema(ThreadAgent).meta({ id: "SessionMultiagent" });

const MemberParams = z.union([
  Reference,
  z.discriminatedUnion(
    "type",
    [
      z.strictObject({ type: z.literal("agent"), id: Reference, version: Version.nullish() }),
      z.strictObject({ type: z.literal("self") }),
    ],
    otherVariants("a roster holds agents and self, and Belay has no advisors"),
  ),
]);
export type MemberParams = z.infer<typeof MemberParams>;
const Members = z.array(MemberParams).max(LIMITS.rosterAgents);

const onlyOff = (what: string): z.ZodType<{ type: "disabled" } | null | undefined> =>
  z.discriminatedUnion("type", [Disabled], otherVariants(`Belay has no ${what}`)).nullish();

const Subagents = z.discriminatedUnion("type", [
  z.strictObject({ type: z.literal("enabled"), inline_agents: Switch.nullish(), predefined_agents: Members.nullish() }),
  Disabled,
]);

/** Parses with every default filled in. Workflows are on by default in the SDK's types, and off here. */
export const MultiagentParams = z
  .discriminatedUnion("type", [
    z.strictObject({ type: z.literal("coordinator"), agents: Members.min(1) }),
    z.strictObject({
      type: z.literal("multiagent_20261001"),
      subagents: Subagents.nullish(),
      workflows: onlyOff("workflows"),
      advisor: onlyOff("advisors"),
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
    return { type: params.type, subagents, workflows: off, advisor: off };
  });

export function rosterOf<Member>(roster: Roster<Member> | null): Member[] {
  if (roster?.type === "coordinator") return roster.agents;
  return roster?.subagents.type === "enabled" ? roster.subagents.predefined_agents : [];
}

export function withMembers<Member>(roster: Roster<unknown>, members: Member[]): Roster<Member> {
  if (roster.type === "coordinator") return { ...roster, agents: members };
  const { subagents } = roster;
  return {
    ...roster,
    subagents: subagents.type === "enabled" ? { ...subagents, predefined_agents: members } : subagents,
  };
}

/** Whether the model may write a subagent's instructions itself. */
export function allowsInlineAgents(roster: Roster<unknown> | null): boolean {
  if (roster?.type !== "multiagent_20261001") return false;
  return roster.subagents.type === "enabled" && roster.subagents.inline_agents.type === "enabled";
}

export function canDelegate(roster: Roster<unknown> | null): boolean {
  return rosterOf(roster).length > 0 || allowsInlineAgents(roster);
}
