import type { AgentSession, Subagent } from "openai/resources/beta/agents/agents";
import { eventId } from "../../../core/ids.ts";
import type { Log } from "../../../core/log/log.ts";
import { isInTurn, needsHigherLimit } from "../../../core/log/phase.ts";
import { callerOf, loggedCalls } from "../../../core/log/read.ts";
import { PRIMARY_THREAD } from "../../../core/log/records.ts";
import { hasInput, primaryOf, threadOf } from "../../../core/log/state.ts";
import { agentOf, threadName } from "../../../core/log/threads.ts";
import { awaitingClient } from "../../../core/policy/approvals.ts";
import { seconds, subagentId, turnId } from "../ids.ts";
import { sessionAgentView } from "../translate/agent.ts";
import { environmentView } from "../translate/environment.ts";
import { outcomeView } from "./outcomes.ts";
import { turnBefore, usageView } from "./turns.ts";

type Status = Pick<AgentSession, "status" | "required_actions">;

const CENTS = 100;

/** What the client can do about these calls just before the entry `seq`. Other approvals go through Belay's routes. */
export function requiredActions(log: Log, calls: string[], seq: number): AgentSession["required_actions"] {
  const { id } = log.state.config;
  const callOf = loggedCalls(log);
  return calls.flatMap((call): AgentSession["required_actions"] => {
    const { kind, name, input, served, permission } = callOf(call);
    const turn = turnBefore(log, callerOf(log, call), seq);
    if (!turn?.calls[call]) return [];
    const [turn_id, call_id] = [turnId(id, turn.seq), eventId(id, call)];
    if (kind === "client") return [{ type: "function_call", turn_id, call_id, name, arguments: input }];
    if (!served) return [];
    const message = permission?.reason ?? `Allow the call of ${served.tool}?`;
    const request = { type: "mcp_tool_call", server_label: served.server, name: served.tool, message } as const;
    return [{ type: "mcp_approval_request", turn_id, request_id: call_id, request: { ...request, arguments: input } }];
  });
}

function currentStatus(log: Log): Status {
  const { state } = log;
  const primary = primaryOf(state);
  const { phase } = primary;
  if (needsHigherLimit(phase)) return { status: "budget_reached", required_actions: [] };
  if (phase.type === "blocked") {
    const calls = awaitingClient(state, PRIMARY_THREAD).map(({ id }) => id);
    return { status: "requires_action", required_actions: requiredActions(log, calls, state.seq + 1) };
  }
  const isWorking = isInTurn(phase) || (phase.type === "idle" && hasInput(primary));
  return { status: isWorking ? "in_progress" : "idle", required_actions: [] };
}

/** The session as it is now. An event gives the `status` of its own time. */
export function sessionView(log: Log, status = currentStatus(log)): AgentSession {
  const { config, spent, createdAt, changed } = log.state;
  return {
    object: "agent.session",
    id: config.id,
    ...status,
    error: null,
    outcome: outcomeView(log),
    agent: sessionAgentView(config),
    environment: environmentView(config),
    metadata: config.metadata,
    vault_ids: config.vaultIds,
    usage: usageView(spent),
    spend_control: {
      consumed: spent.unpriced ? null : Math.floor(spent.usd * CENTS),
      limit: config.budgetUsd === null ? null : Math.round(config.budgetUsd * CENTS),
    },
    created_at: seconds(createdAt),
    last_active_at: seconds(changed.at),
  };
}

export function subagentView(log: Log, thread: number): Subagent {
  const { state } = log;
  const { origin, createdAt, archivedAt, spent } = threadOf(state, thread);
  const created = log.get(origin?.seq ?? 0)?.record;
  const inline = created?.type === "thread.created" && "system" in created.role ? created.role : null;
  const text = inline ? inline.system : agentOf(state, thread).system;
  return {
    object: "agent.session.subagent",
    id: subagentId(state.config.id, thread),
    session_id: state.config.id,
    parent_agent_id: state.config.agent.id,
    name: threadName(state, thread),
    instructions: text ? [{ type: "output_text", text }] : null,
    status: archivedAt === null ? "active" : "closed",
    usage: usageView(spent),
    opened_at: seconds(createdAt),
    closed_at: archivedAt === null ? null : seconds(archivedAt),
  };
}
