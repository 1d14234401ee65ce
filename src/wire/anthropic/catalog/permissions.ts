import { ADMIN, requireAccess } from "../../../features/keys/access.ts";
import { actorOf, type Caller } from "../../../features/keys/caller.ts";
import type { Store } from "../../../store/store.ts";
import { allowsSubagents } from "../schemas/multiagent.ts";
import type { SessionCreate } from "../schemas/sessions.ts";
import { getAgent } from "./agents.ts";

/** The agent fields that a `run` key may set. None of them is a bound, and any new field is treated as one. */
const FREE_AGENT_FIELDS = new Set(["type", "id", "version", "model", "system"]);

/** Emptying one takes tools from the agent, but also lifts its policies from the calls of its subagents. */
const POLICY_FIELDS = ["tools", "mcp_servers"] as const;

type Limits = Record<string, number | null | undefined>;

function fieldsSet(object: object): string[] {
  const isSet = (value: unknown): boolean => (Array.isArray(value) ? value.length > 0 : value != null);
  return Object.entries(object).flatMap(([field, value]) => (isSet(value) ? [field] : []));
}

export function limitsRaised(asked: Limits, agent: Limits): string[] {
  return Object.keys(asked).filter((name) => (asked[name] ?? 0) > (agent[name] ?? Infinity));
}

/** Throws a 403 if someone who is not an admin would start a session with a looser policy than its agent has. */
export async function requireToStart(
  store: Store,
  caller: Caller,
  params: Pick<SessionCreate, "agent" | "belay">,
): Promise<void> {
  if (actorOf(caller).isAdmin) return;
  const choice = typeof params.agent === "string" ? { id: params.agent, version: null } : params.agent;
  // A session's rules only narrow what it may do, and the form of its answers is no bound.
  const { limits, rules: _rules, output_schema: _schema, ...settings } = params.belay ?? {};

  for (const field of fieldsSet(choice)) {
    if (!FREE_AGENT_FIELDS.has(field)) requireAccess(caller, ADMIN, `Overriding agent.${field}`);
  }
  for (const field of fieldsSet(settings)) requireAccess(caller, ADMIN, `Setting belay.${field}`);
  const agent = await getAgent(store, choice.id, choice.version);
  const emptied = POLICY_FIELDS.find((field) => field in choice && agent[field].length > 0);
  if (emptied && allowsSubagents(agent.multiagent)) {
    requireAccess(caller, ADMIN, `Overriding agent.${emptied}, which also binds its subagents,`);
  }
  for (const name of limitsRaised(limits ?? {}, agent.belay.limits ?? {})) {
    requireAccess(caller, ADMIN, `Raising belay.limits.${name} above the agent's`);
  }
}
