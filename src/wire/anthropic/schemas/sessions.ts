import { z } from "zod";
import { BelayOrigin, BelayStatus } from "../../../features/fleet/schemas.ts";
import { OutcomeEvaluation } from "../../../features/outcomes/schemas.ts";
import { WorkState } from "../../../features/self-hosted/schemas.ts";
import { LIMITS } from "../../../limits.ts";
import {
  Metadata,
  MetadataPatch,
  namedObject,
  namedStrictObject,
  orNull,
  otherVariants,
  Reference,
  RESOURCE_FIELDS,
  Version,
} from "../../../store/fields.ts";
import { PageCursor } from "../../../store/paging.ts";
import { ResourceParams, SessionResource } from "../../planning/schemas.ts";
import { AgentOverrides } from "./agents.ts";
import { Budget, Money } from "./budget.ts";
import { checkOneOutcome, DefineOutcomeInput, UserMessageInput } from "./inputs.ts";
import { SessionMultiagent, ThreadAgent } from "./multiagent.ts";
import { SessionSettings, SessionSettingsParams } from "./run-settings.ts";

/** The agent as it was when the session began, with the session's overrides. */
export const SessionAgent = ThreadAgent.extend({ multiagent: orNull(SessionMultiagent) }).meta({
  id: "SessionAgent",
});
export type SessionAgent = z.infer<typeof SessionAgent>;

export const SessionUsage = namedObject("SessionUsage", {
  input_tokens: z.int(),
  output_tokens: z.int(),
  cache_read_input_tokens: z.int(),
  cache_creation: z.object({ ephemeral_5m_input_tokens: z.int(), ephemeral_1h_input_tokens: z.int() }),
  server_tool_use: z.object({ web_search_requests: z.int() }).optional().describe("Absent until there is a search."),
  active_seconds: z.number(),
  list_cost: Money.optional().describe("Absent if a model with no price was called."),
  belay: z.object({
    cost_usd: z.number().nullable().describe("The list cost, not rounded."),
    assumed_cost_usd: z.number().describe("The part of it that stands for model calls whose usage is unknown."),
    assumed_tokens: z.int().describe("What those calls count towards `max_tokens`."),
    sandbox_seconds: z.number(),
  }),
});
export type SessionUsage = z.infer<typeof SessionUsage>;

export const SessionStatus = z.enum(["idle", "running", "rescheduling", "terminated"]);
export type SessionStatus = z.infer<typeof SessionStatus>;

export const Session = namedObject("Session", {
  type: z.literal("session"),
  ...RESOURCE_FIELDS,
  status: SessionStatus,
  title: z.string().nullable(),
  agent: SessionAgent,
  environment_id: z.string(),
  metadata: Metadata,
  usage: SessionUsage,
  stats: z.object({ active_seconds: z.number(), duration_seconds: z.number() }),
  async_tools: z.object({ type: z.literal("disabled") }),
  budget: orNull(Budget),
  deployment_id: z.string().nullable(),
  outcome_evaluations: z.array(OutcomeEvaluation),
  resources: z.array(SessionResource),
  vault_ids: z.array(z.string()),
  belay: SessionSettings,
  belay_status: BelayStatus,
  belay_origin: orNull(BelayOrigin),
  belay_work: WorkState.optional().describe("In a self-hosted environment: the state of its newest work item."),
  belay_key_id: z.string().nullable().describe("The key that started it. Null for a session of release 0.1.0."),
});
export type Session = z.infer<typeof Session>;

export const SessionPage = namedObject("SessionPage", {
  data: z.array(Session),
  next_page: PageCursor,
  prev_page: PageCursor,
});
export type SessionPage = z.infer<typeof SessionPage>;

export const DeletedSession = namedObject("DeletedSession", { type: z.literal("session_deleted"), id: z.string() });

const agentVersion = { id: Reference, version: Version.nullish() };

export const AgentChoice = z.union([
  Reference,
  z.discriminatedUnion("type", [
    z.strictObject({ type: z.literal("agent"), ...agentVersion }),
    z.strictObject({ type: z.literal("agent_with_overrides"), ...agentVersion, ...AgentOverrides.shape }),
  ]),
]);

const InitialEvent = z.discriminatedUnion(
  "type",
  [UserMessageInput, DefineOutcomeInput],
  otherVariants("a session can start only with user.message and user.define_outcome events"),
);

const NoAsyncTools = z.discriminatedUnion(
  "type",
  [z.strictObject({ type: z.literal("disabled") })],
  otherVariants("the agent always waits for its tool calls"),
);

const changeable = {
  title: z.string().max(LIMITS.titleChars).nullish(),
  budget: orNull(Budget).optional(),
  vault_ids: z
    .array(Reference)
    .max(LIMITS.sessionVaults)
    .nullish()
    .describe("They cannot change once the session exists."),
  belay: orNull(SessionSettingsParams).optional(),
};

export const SessionCreate = namedStrictObject("SessionCreate", {
  agent: AgentChoice,
  environment_id: Reference,
  ...changeable,
  metadata: orNull(Metadata).optional(),
  initial_events: z.array(InitialEvent).max(LIMITS.requestEvents).superRefine(checkOneOutcome).nullish(),
  resources: z.array(ResourceParams).max(LIMITS.sessionResources).nullish(),
  async_tools: NoAsyncTools.nullish(),
});
export type SessionCreate = z.infer<typeof SessionCreate>;

export const SessionUpdate = namedStrictObject("SessionUpdate", {
  ...changeable,
  metadata: orNull(MetadataPatch).optional(),
  agent: AgentOverrides.pick({ tools: true, mcp_servers: true }).nullish(),
});
export type SessionUpdate = z.infer<typeof SessionUpdate>;
