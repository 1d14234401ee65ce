// Version 1 of the records below held this protocol's shapes, so reading one is decoding it. Nothing is written back.

import { CLIENT } from "../../../core/agent.ts";
import type { ConfigChanges, SessionConfig } from "../../../core/config.ts";
import type { LogRecord, OutboundRequest, RecordOf, RecordType, Totals } from "../../../core/log/records.ts";
import { reportProblem } from "../../../core/policy/retry.ts";
import type { Prompt, ToolRoute, ToolSpec } from "../../../core/ports/model.ts";
import { MCP } from "../../../features/mcp/tool-specs.ts";
import { SERVER_ROUTE } from "../../../features/server-tools/definition.ts";
import type { Upgrade } from "../../../runtime/sqlite-log.ts";
import type { Budget } from "../schemas/budget.ts";
import type { ResultBlock } from "../schemas/content.ts";
import type { SessionError } from "../schemas/events.ts";
import { decodeAgent } from "./agent.ts";
import { decodeBlock } from "./content.ts";
import { decodeBudget, decodePlan, type SessionPlan } from "./plan.ts";

type Old<Type extends RecordType, Fields> = Omit<RecordOf<Type>, keyof Fields> & Fields;
type OldRoute = ToolRoute & { mcp?: ToolRoute["served"] };
type OldPrompt = { system: string; tools: (ToolSpec & OldRoute)[] };
type OldConfig = SessionPlan & Pick<SessionConfig, "id" | "promptTier"> & { prompt: OldPrompt };
type OldChanges = Omit<ConfigChanges, "agent" | "prompt"> & Partial<Pick<OldConfig, "agent" | "prompt" | "budget">>;

type Version1 =
  | Old<"session.created", { config: OldConfig }>
  | Old<"session.updated", { changes: OldChanges }>
  | Old<"thread.created", { prompt: OldPrompt }>
  | RecordOf<"tools.listed" | "model.finished" | "checkpoint.saved">
  | Old<"message.received", { content: ResultBlock[] }>
  | Old<"call.finished", { content: ResultBlock[]; mcp?: true }>
  | Old<"turn.idle", { totals: Omit<Totals, "budgetUsd"> & { budget: Budget | null } }>
  | Old<"step.failed", { repositoryUrl?: string }>
  | { type: "problem.reported"; error: SessionError }
  | Old<"requests.made", { requests: (OutboundRequest & { mcp_server?: string })[] }>;

export const upgradeRecord: Upgrade = (record) => fromVersion1(record as Version1);

function fromVersion1(record: Version1): LogRecord {
  switch (record.type) {
    case "session.created": {
      const { id, promptTier, prompt } = record.config;
      return { ...record, config: { ...decodePlan(record.config), id, promptTier, prompt: upgradePrompt(prompt) } };
    }
    case "session.updated": {
      const { agent, prompt, budget, ...same } = record.changes;
      const changes = {
        ...same,
        ...(agent && { agent: decodeAgent(agent) }),
        ...(prompt && { prompt: upgradePrompt(prompt) }),
        ...(budget !== undefined && { budgetUsd: decodeBudget(budget) }),
      };
      return { ...record, changes };
    }
    case "thread.created":
      return { ...record, prompt: upgradePrompt(record.prompt) };
    case "tools.listed":
      return { ...record, tools: record.tools.map(upgradeRoute) };
    case "model.finished":
      return {
        ...record,
        parts: record.parts.map((part) =>
          part.type === "call" && part.kind !== "invalid" ? upgradeRoute(part) : part,
        ),
      };
    case "message.received":
      return { ...record, content: record.content.map(decodeBlock) } as LogRecord;
    case "call.finished": {
      const { mcp, content, ...same } = record;
      return { ...same, content: content.map(decodeBlock), ...(mcp && { toolset: MCP }) };
    }
    case "turn.idle": {
      const { budget, ...totals } = record.totals;
      return { ...record, totals: { ...totals, budgetUsd: decodeBudget(budget) } };
    }
    case "step.failed": {
      const { repositoryUrl: subject, ...same } = record;
      return { ...same, subject };
    }
    case "problem.reported": {
      const { error } = record;
      if ("mcp_server_name" in error) return reportProblem(error.type, error.message, error.mcp_server_name);
      return reportProblem(error.type, error.message, "repository_url" in error ? error.repository_url : undefined);
    }
    case "requests.made":
      return {
        ...record,
        requests: record.requests.map(({ mcp_server: server, ...request }) => ({ ...request, server })),
      };
    case "checkpoint.saved":
      // Its version is that of its layer, which is read in place.
      return record;
  }
}

function upgradePrompt({ system, tools }: OldPrompt): Prompt {
  return { system, tools: tools.map(upgradeRoute) };
}

function upgradeRoute<Route extends OldRoute>({ mcp: served, ...route }: Route): Omit<Route, "mcp"> {
  if (served) return { ...route, toolset: MCP, served };
  if (route.kind === "client") return { ...route, toolset: CLIENT };
  if (route.via === SERVER_ROUTE) return { ...route, toolset: SERVER_ROUTE };
  // The job tool was the only one in the sandbox that was exempt from policy.
  return route.kind === "sandbox_write" && route.exempt ? { ...route, yieldsOn: { action: "wait" } } : route;
}
