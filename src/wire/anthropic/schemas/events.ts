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

const stamped = {
  id: z.string(),
  processed_at: z.iso.datetime(),
  session_thread_id: z.string().optional().describe("On the events of a subagent."),
};
const aboutThread = { session_thread_id: z.string(), agent_name: z.string() };
/** A message that waits in the queue has no time yet. It is sent again, with the same id, when the model reads it. */
const queueable = { processed_at: z.iso.datetime().nullable() };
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
        forced: z.literal(true).optional().describe("The push does not show that `new` descends from `old`."),
      }),
    ),
    options: z.array(z.string()).optional(),
  })
  .meta({ id: "Push", description: "What a git push changes. Git's probe before a large push has no updates." });

const forWorker = {
  belay_worker: z.literal(true).optional().describe("A self-hosted environment's worker must see this event."),
};
const toolUse = {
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

const ofEvaluation = { outcome_id: z.string(), iteration: z.int() };

function event<const Type extends string, Shape extends z.ZodRawShape>(
  type: Type,
  shape: Shape,
): z.ZodObject<{ type: z.ZodLiteral<Type> } & Omit<typeof stamped, keyof Shape> & Shape> {
  return z.object({ type: z.literal(type), ...stamped, ...shape });
}

const VENDOR_EVENTS = [
  event("user.message", { ...queueable, content: z.array(MessageBlock) }),
  event("system.message", { ...queueable, content: z.array(TextBlock) }),
  event("user.interrupt", {}),
  event("user.custom_tool_result", { ...toolResult, custom_tool_use_id: z.string() }),
  event("user.tool_result", { ...toolResult, tool_use_id: z.string() }),
  event("user.tool_confirmation", {
    tool_use_id: z.string(),
    result: z.enum(["allow", "deny"]),
    deny_message: z.string().nullable(),
    belay: z.object({
      decided_by: orNull(Decider).describe("Null if the approval's deadline denied it."),
      always: z.literal(true).optional().describe("It also allows such calls for the rest of the session."),
    }),
  }),
  event("agent.message", { content: z.array(TextBlock) }),
  event("agent.thinking", {}),
  event("agent.tool_use", toolUse),
  event("agent.custom_tool_use", toolUse),
  event("agent.tool_result", { ...toolResult, tool_use_id: z.string() }),
  event("agent.mcp_tool_use", { ...toolUse, mcp_server_name: z.string() }),
  event("agent.mcp_tool_result", { ...toolResult, mcp_tool_use_id: z.string() }),
  event("agent.thread_context_compacted", {}),
  event("agent.thread_message_sent", {
    content: z.array(TextBlock),
    to_session_thread_id: z.string(),
    to_agent_name: z.string(),
  }),
  event("agent.thread_message_received", {
    content: z.array(TextBlock),
    from_session_thread_id: z.string(),
    from_agent_name: z.string(),
  }),
  event("span.model_request_start", {}),
  event("span.model_request_end", {
    model_request_start_id: z.string(),
    is_error: z.boolean(),
    model_usage: ModelUsage,
  }),
  event("user.define_outcome", {
    outcome_id: z.string(),
    description: z.string(),
    rubric: TextRubric,
    max_iterations: z.int(),
  }),
  event("span.outcome_evaluation_start", ofEvaluation),
  event("span.outcome_evaluation_ongoing", ofEvaluation),
  event("span.outcome_evaluation_end", {
    ...ofEvaluation,
    outcome_evaluation_start_id: z.string().describe("Empty if the outcome ended while no grader was at work."),
    result: z.enum(EVALUATION_RESULTS),
    explanation: z.string(),
    usage: ModelUsage,
  }),
  event("session.status_running", {}),
  event("session.status_rescheduled", {}),
  event("session.status_idle", { stop_reason: StopReason, stop_details: z.null() }),
  event("session.status_terminated", {}),
  event("session.usage", { usage: SessionUsage, budget: orNull(Budget) }),
  event("session.error", {
    error: SessionError,
    belay: z
      .object({
        tries: z.int().nullable().describe("Of this step so far. Null in an event of release 0.1.0."),
        retry_at: z.iso.datetime(),
      })
      .optional()
      .describe("If the step will be tried again."),
  }),
  event("session.thread_created", { ...aboutThread, workflow_run_id: z.null() }),
  event("session.thread_status_running", aboutThread),
  event("session.thread_status_rescheduled", aboutThread),
  event("session.thread_status_idle", { ...aboutThread, stop_reason: StopReason, stop_details: z.null() }),
  event("session.thread_status_terminated", aboutThread),
  event("session.updated", {
    agent: SessionAgent.optional(),
    budget: orNull(Budget).optional(),
    title: z.string().nullable().optional(),
    metadata: z.record(z.string(), z.string()).optional(),
    belay: SessionSettings.extend({ updated_by: orNull(Decider) }).describe(
      "The settings, if they changed, and the key.",
    ),
  }),
  event("session.deleted", {}),
] as const;

/** Sent and listed only with `?include=belay`. */
const BELAY_EVENTS = [
  event("belay.reasoning", { text: z.string() }),
  /** A command that ends within one batch of live output has none of these: its result holds the output. */
  event("belay.tool_output", { tool_use_id: z.string(), text: z.string() }),
  event("belay.limit_reached", {
    limit: z.enum(["budget", "max_tokens", "max_active_s", "allowance"]),
    message: z.string(),
  }),
  event("belay.warning", { text: z.string() }),
  /** What Belay told the model. A note with a `topic` stands until the next on that topic. */
  event("belay.note", { topic: z.string().nullable(), text: z.string() }),
  event("belay.compaction", { summary: z.string() }),
  event("belay.sleeping", { tool_use_id: z.string(), until: z.iso.datetime() }),
  event("belay.job_started", {
    job_id: z.string(),
    tool_use_id: z.string(),
    command: z.string().describe("Its start, on one line."),
  }),
  event("belay.job_serving", { job_id: z.string() }),
  event("belay.job_ended", {
    job_id: z.string(),
    text: z.string().nullable().describe("The end of its output, and how it ended. Null if its sandbox ended first."),
    reported: z.boolean().describe("A `job` call tells the model, so this end starts no turn."),
  }),
  event("belay.build_awaited", { build_id: z.string() }),
  event("belay.preview_offered", { port: z.int(), service: z.boolean() }),
  event("belay.preview_withdrawn", { port: z.int() }),
  event("belay.preview_linked", { port: z.int(), expires_at: z.iso.datetime(), created_by: Decider }),
  event("belay.preview_write", { text: z.string() }),
  event("belay.sandbox_queued", { position: z.int() }),
  event("belay.sandbox_started", { generation: z.int(), tier: TierName }),
  event("belay.sandbox_stopped", {
    generation: z.int(),
    reason: z.enum(["idle", "limit", "stopped", "lost", "rewound", "discarded"]),
    message: z.string().nullable(),
  }),
  event("belay.work", { state: WorkState }),
  event("belay.checkpoint", { checkpoint_id: z.string(), size_bytes: z.int() }),
  event("belay.recovery", { message: z.string() }),
  event("belay.egress", {
    generation: z.int().nullable().describe("The sandbox that sent them. Null if Belay did, for a tool."),
    requests: z.array(EgressRequest),
  }),
  event("belay.forked", {
    parent_session_id: z.string(),
    parent_event_id: z.string(),
    imported: z.literal(true).optional().describe("The parent came as an export, so this server may not have it."),
  }),
  event("belay.stopped", { stopped_by: Decider }),
  event("belay.rewound", { to_event_id: z.string() }),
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
