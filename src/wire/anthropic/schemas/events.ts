import { z } from "zod";
import { TextRubric } from "../../../features/outcomes/schemas.ts";
import { EVALUATION_RESULTS } from "../../../features/outcomes/state.ts";
import { RepositoryErrorType } from "../../../features/repositories/schemas.ts";
import { WorkState } from "../../../features/self-hosted/schemas.ts";
import { namedObject, orNull } from "../../../store/fields.ts";
import { pageOf } from "../../../store/paging.ts";
import { Decider } from "./approvals.ts";
import { Budget } from "./budget.ts";
import { MessageBlock, ResultBlock, TextBlock } from "./content.ts";
import { TierName } from "./environments.ts";
import { SessionSettings } from "./run-settings.ts";
import { SessionAgent, SessionUsage } from "./sessions.ts";

const ofThread = { session_thread_id: z.string().optional().describe("On the events of a subagent.") };
const stamped = { id: z.string(), processed_at: z.iso.datetime(), ...ofThread };
const aboutThread = { ...stamped, session_thread_id: z.string(), agent_name: z.string() };
/** A message that waits in the queue has no time yet. It is sent again, with the same id, when the model reads it. */
const queueable = { id: z.string(), processed_at: z.iso.datetime().nullable(), ...ofThread };
const Evaluation = z.union([
  z.object({ type: z.literal("always_allow") }),
  z.object({ type: z.literal("always_ask") }),
  z.object({
    type: z.literal("auto"),
    evaluated_permission: z.union([
      z.object({ type: z.literal("allow") }),
      z.object({ type: z.literal("ask"), reason_code: z.string() }),
      z.object({ type: z.literal("deny"), reason_code: z.string() }),
    ]),
  }),
]);
export type Evaluation = z.infer<typeof Evaluation>;

const Push = z
  .object({
    updates: z.array(
      z.object({
        ref: z.string(),
        old: z.string().nullable().describe("Null if the push creates the ref."),
        new: z.string().nullable().describe("Null if the push deletes the ref."),
      }),
    ),
    options: z.array(z.string()).optional(),
  })
  .meta({ id: "Push", description: "What a git push changes. Git's probe before a large push has no updates." });

const forWorker = {
  belay_worker: z.literal(true).optional().describe("A self-hosted environment's worker must see this event."),
};
const toolUse = {
  ...stamped,
  ...forWorker,
  name: z.string(),
  input: z.record(z.string(), z.unknown()),
  evaluated_permission: z.enum(["allow", "ask", "deny"]),
  evaluation: Evaluation.optional().describe("Absent for a call that is not valid."),
  belay: z
    .object({ reason: z.string(), push: Push.optional() })
    .optional()
    .describe("Why a rule asked or denied, and the push that approving `request_network` lets through."),
};
const toolResult = {
  ...stamped,
  ...forWorker,
  content: z.array(ResultBlock),
  is_error: z.boolean(),
  belay: z
    .object({ closed: z.literal(true) })
    .optional()
    .describe("The tool gave no result, and `content` says why."),
};

export const StopReason = z.discriminatedUnion("type", [
  z.object({ type: z.literal("end_turn") }),
  z.object({ type: z.literal("requires_action"), event_ids: z.array(z.string()) }),
  z.object({ type: z.literal("retries_exhausted") }),
  z.object({ type: z.literal("budget_reached") }),
  z.object({ type: z.literal("refusal") }),
]);
export type StopReason = z.infer<typeof StopReason>;

const ErrorKind = z.enum([
  "unknown_error",
  "billing_error",
  "model_overloaded_error",
  "model_rate_limited_error",
  "model_request_failed_error",
  "tool_use_limit_reached_error",
  "compaction_limit_reached_error",
]);

const RetryStatus = z.union([z.object({ type: z.literal("retrying") }), z.object({ type: z.literal("exhausted") })]);
const problem = { message: z.string(), retry_status: RetryStatus };
export const SessionError = z.union([
  z.object({ type: ErrorKind, ...problem }),
  z.object({ type: z.literal("file_not_found_error"), ...problem, event_id: z.null(), content_index: z.null() }),
  z.object({ type: RepositoryErrorType, ...problem, repository_url: z.string() }),
  z.object({ type: z.literal("mcp_connection_failed_error"), ...problem, mcp_server_name: z.string() }),
  z.object({ type: z.literal("mcp_authentication_failed_error"), ...problem, mcp_server_name: z.string() }),
]);
export type SessionError = z.infer<typeof SessionError>;

const EgressRequest = namedObject("OutboundRequest", {
  method: z.string(),
  url: z.string(),
  safe: z.boolean().describe("It changes nothing outside, so it may be repeated."),
  refusal: z.string().nullable().describe("Why it was not sent."),
  credentials: z
    .array(z.string())
    .optional()
    .describe("The `secret_name`, or for MCP and repositories the id, of each credential that it was to carry."),
  mcp_server: z.string().optional().describe("The MCP server for which Belay itself sent it."),
  push: Push.optional(),
  approved_by: z.string().optional().describe("The `request_network` call whose approval it used up."),
});

const ModelUsage = z.object({
  input_tokens: z.int(),
  output_tokens: z.int(),
  cache_read_input_tokens: z.int(),
  cache_creation_input_tokens: z.int(),
});
export type ModelUsage = z.infer<typeof ModelUsage>;

const ofEvaluation = { ...stamped, outcome_id: z.string(), iteration: z.int() };

const VENDOR_EVENTS = [
  z.object({ type: z.literal("user.message"), ...queueable, content: z.array(MessageBlock) }),
  z.object({ type: z.literal("system.message"), ...queueable, content: z.array(TextBlock) }),
  z.object({ type: z.literal("user.interrupt"), ...stamped }),
  z.object({ type: z.literal("user.custom_tool_result"), ...toolResult, custom_tool_use_id: z.string() }),
  z.object({ type: z.literal("user.tool_result"), ...toolResult, tool_use_id: z.string() }),
  z.object({
    type: z.literal("user.tool_confirmation"),
    ...stamped,
    tool_use_id: z.string(),
    result: z.enum(["allow", "deny"]),
    deny_message: z.string().nullable(),
    belay: z.object({
      decided_by: orNull(Decider).describe("Null if the approval's deadline denied it."),
      always: z.literal(true).optional().describe("It also allows such calls for the rest of the session."),
    }),
  }),
  z.object({ type: z.literal("agent.message"), ...stamped, content: z.array(TextBlock) }),
  z.object({ type: z.literal("agent.thinking"), ...stamped }),
  z.object({ type: z.literal("agent.tool_use"), ...toolUse }),
  z.object({ type: z.literal("agent.custom_tool_use"), ...toolUse }),
  z.object({ type: z.literal("agent.tool_result"), ...toolResult, tool_use_id: z.string() }),
  z.object({ type: z.literal("agent.mcp_tool_use"), ...toolUse, mcp_server_name: z.string() }),
  z.object({ type: z.literal("agent.mcp_tool_result"), ...toolResult, mcp_tool_use_id: z.string() }),
  z.object({ type: z.literal("agent.thread_context_compacted"), ...stamped }),
  z.object({
    type: z.literal("agent.thread_message_sent"),
    ...stamped,
    content: z.array(TextBlock),
    to_session_thread_id: z.string(),
    to_agent_name: z.string(),
  }),
  z.object({
    type: z.literal("agent.thread_message_received"),
    ...stamped,
    content: z.array(TextBlock),
    from_session_thread_id: z.string(),
    from_agent_name: z.string(),
  }),
  z.object({ type: z.literal("span.model_request_start"), ...stamped }),
  z.object({
    type: z.literal("span.model_request_end"),
    ...stamped,
    model_request_start_id: z.string(),
    is_error: z.boolean(),
    model_usage: ModelUsage,
  }),
  z.object({
    type: z.literal("user.define_outcome"),
    ...stamped,
    outcome_id: z.string(),
    description: z.string(),
    rubric: TextRubric,
    max_iterations: z.int(),
  }),
  z.object({ type: z.literal("span.outcome_evaluation_start"), ...ofEvaluation }),
  z.object({ type: z.literal("span.outcome_evaluation_ongoing"), ...ofEvaluation }),
  z.object({
    type: z.literal("span.outcome_evaluation_end"),
    ...ofEvaluation,
    outcome_evaluation_start_id: z.string().describe("Empty if the outcome ended while no grader was at work."),
    result: z.enum(EVALUATION_RESULTS),
    explanation: z.string(),
    usage: ModelUsage,
  }),
  z.object({ type: z.literal("session.status_running"), ...stamped }),
  z.object({ type: z.literal("session.status_rescheduled"), ...stamped }),
  z.object({ type: z.literal("session.status_idle"), ...stamped, stop_reason: StopReason, stop_details: z.null() }),
  z.object({ type: z.literal("session.status_terminated"), ...stamped }),
  z.object({ type: z.literal("session.usage"), ...stamped, usage: SessionUsage, budget: orNull(Budget) }),
  z.object({
    type: z.literal("session.error"),
    ...stamped,
    error: SessionError,
    belay: z
      .object({
        tries: z.int().nullable().describe("Of this step so far. Null in an event of release 0.1.0."),
        retry_at: z.iso.datetime(),
      })
      .optional()
      .describe("If the step will be tried again."),
  }),
  z.object({ type: z.literal("session.thread_created"), ...aboutThread, workflow_run_id: z.null() }),
  z.object({ type: z.literal("session.thread_status_running"), ...aboutThread }),
  z.object({ type: z.literal("session.thread_status_rescheduled"), ...aboutThread }),
  z.object({
    type: z.literal("session.thread_status_idle"),
    ...aboutThread,
    stop_reason: StopReason,
    stop_details: z.null(),
  }),
  z.object({ type: z.literal("session.thread_status_terminated"), ...aboutThread }),
  z.object({
    type: z.literal("session.updated"),
    ...stamped,
    agent: SessionAgent.optional(),
    budget: orNull(Budget).optional(),
    title: z.string().nullable().optional(),
    metadata: z.record(z.string(), z.string()).optional(),
    belay: SessionSettings.extend({ updated_by: orNull(Decider) }).describe(
      "The settings, if they changed, and the key.",
    ),
  }),
  z.object({ type: z.literal("session.deleted"), ...stamped }),
] as const;

/** Sent and listed only with `?include=belay`. */
const BELAY_EVENTS = [
  z.object({ type: z.literal("belay.reasoning"), ...stamped, text: z.string() }),
  /** A command that ends within one batch of live output has none of these: its result holds the output. */
  z.object({ type: z.literal("belay.tool_output"), ...stamped, tool_use_id: z.string(), text: z.string() }),
  z.object({
    type: z.literal("belay.limit_reached"),
    ...stamped,
    limit: z.enum(["budget", "max_tokens", "max_active_s", "allowance"]),
    message: z.string(),
  }),
  z.object({ type: z.literal("belay.warning"), ...stamped, text: z.string() }),
  /** What Belay told the model. A note with a `topic` stands until the next on that topic. */
  z.object({ type: z.literal("belay.note"), ...stamped, topic: z.string().nullable(), text: z.string() }),
  z.object({ type: z.literal("belay.compaction"), ...stamped, summary: z.string() }),
  z.object({ type: z.literal("belay.sleeping"), ...stamped, tool_use_id: z.string(), until: z.iso.datetime() }),
  z.object({
    type: z.literal("belay.job_started"),
    ...stamped,
    job_id: z.string(),
    tool_use_id: z.string(),
    command: z.string().describe("Its start, on one line."),
  }),
  z.object({ type: z.literal("belay.job_serving"), ...stamped, job_id: z.string() }),
  z.object({
    type: z.literal("belay.job_ended"),
    ...stamped,
    job_id: z.string(),
    text: z.string().nullable().describe("The end of its output, and how it ended. Null if its sandbox ended first."),
    reported: z.boolean().describe("A `job` call tells the model, so this end starts no turn."),
  }),
  z.object({ type: z.literal("belay.build_awaited"), ...stamped, build_id: z.string() }),
  z.object({ type: z.literal("belay.preview_offered"), ...stamped, port: z.int(), service: z.boolean() }),
  z.object({ type: z.literal("belay.preview_withdrawn"), ...stamped, port: z.int() }),
  z.object({
    type: z.literal("belay.preview_linked"),
    ...stamped,
    port: z.int(),
    expires_at: z.iso.datetime(),
    created_by: Decider,
  }),
  z.object({ type: z.literal("belay.preview_write"), ...stamped, text: z.string() }),
  z.object({ type: z.literal("belay.sandbox_queued"), ...stamped, position: z.int() }),
  z.object({ type: z.literal("belay.sandbox_started"), ...stamped, generation: z.int(), tier: TierName }),
  z.object({
    type: z.literal("belay.sandbox_stopped"),
    ...stamped,
    generation: z.int(),
    reason: z.enum(["idle", "limit", "stopped", "lost", "rewound", "discarded"]),
    message: z.string().nullable(),
  }),
  z.object({ type: z.literal("belay.work"), ...stamped, state: WorkState }),
  z.object({ type: z.literal("belay.checkpoint"), ...stamped, checkpoint_id: z.string(), size_bytes: z.int() }),
  z.object({ type: z.literal("belay.recovery"), ...stamped, message: z.string() }),
  z.object({
    type: z.literal("belay.egress"),
    ...stamped,
    generation: z.int().nullable().describe("The sandbox that sent them. Null if Belay did, for a tool."),
    requests: z.array(EgressRequest),
  }),
  z.object({
    type: z.literal("belay.forked"),
    ...stamped,
    parent_session_id: z.string(),
    parent_event_id: z.string(),
    imported: z.literal(true).optional().describe("The parent came as an export, so this server may not have it."),
  }),
  z.object({ type: z.literal("belay.stopped"), ...stamped, stopped_by: Decider }),
  z.object({ type: z.literal("belay.rewound"), ...stamped, to_event_id: z.string() }),
] as const;

export const SessionEvent = z
  .discriminatedUnion("type", [...VENDOR_EVENTS, ...BELAY_EVENTS])
  .meta({ id: "SessionEvent" });
export type SessionEvent = z.infer<typeof SessionEvent>;

/** The start of reasoning, or a message's text as it arrives. Previews are never stored, and have no cursor. */
export const PreviewEvent = z
  .discriminatedUnion("type", [
    z.object({
      type: z.literal("event_start"),
      event: z.object({ type: z.enum(["agent.message", "agent.thinking"]), id: z.string() }),
    }),
    z.object({
      type: z.literal("event_delta"),
      event_id: z.string(),
      delta: z.object({ type: z.literal("content_delta"), index: z.int(), content: TextBlock }),
    }),
  ])
  .meta({ id: "PreviewEvent" });
export type PreviewEvent = z.infer<typeof PreviewEvent>;

export const EventPage = pageOf(SessionEvent, "EventPage");
export type EventPage = z.infer<typeof EventPage>;

export interface EventQuery {
  limit: number;
  order: "asc" | "desc";
  page?: string;
  types?: string[];
  /** A page with large files may come as `SplicedJson`. */
  filePlaces?: boolean;
  includeBelay: boolean;
  /** The id of the thread whose events to give, or `all`. With none, those of the session's own stream. */
  thread?: string | undefined;
  /** Inclusive bounds on `processed_at`, in milliseconds. */
  since?: number;
  until?: number;
}
