import { LIMITS } from "../../src/limits.ts";
import { DEMO_MODEL } from "../../src/models/names.ts";
import type { Tier } from "../../src/protocol/sandbox.ts";
import type { Api } from "./api.ts";

const NAME = "belay-cli";
/** Marks the agent and the environment that the command line made for itself, and uses again. */
const MARK = { belay_cli: "1" };

export interface SessionChoices {
  title: string | null;
  model?: string;
  agent?: string;
  environment?: string;
  tier?: Tier;
}

async function findOwn(
  items: AsyncIterable<{ id: string; metadata: Record<string, string> }>,
  mark = MARK,
): Promise<string | undefined> {
  let seen = 0;
  for await (const item of items) {
    if (item.metadata.belay_cli === mark.belay_cli) return item.id;
    if (++seen >= LIMITS.cliSearchItems) break;
  }
  return undefined;
}

/** One agent serves every model, since a session can override it. */
async function ownAgent(api: Api): Promise<string> {
  const { agents } = api.sdk.beta;
  const found = await api.call(() => findOwn(agents.list({ limit: LIMITS.pageItems })));
  if (found !== undefined) return found;
  const tools = [{ type: "agent_toolset_20260401" as const }];
  return (await api.call((once) => agents.create({ name: NAME, model: DEMO_MODEL, tools, metadata: MARK }, once))).id;
}

/** There is one for each tier that was ever asked for by name. */
async function ownEnvironment(api: Api, tier: Tier | undefined): Promise<string> {
  const { environments } = api.sdk.beta;
  const own = tier
    ? { name: `${NAME}-${tier}`, metadata: { belay_cli: tier }, belay: { tier } }
    : { name: NAME, metadata: MARK };
  const found = await api.call(() => findOwn(environments.list({ limit: LIMITS.pageItems }), own.metadata));
  return found ?? (await api.call((once) => environments.create(own, once))).id;
}

/** Resolves to the new session's id. */
export async function createSession(api: Api, { title, model, ...chosen }: SessionChoices): Promise<string> {
  const id = chosen.agent ?? (await ownAgent(api));
  const environment_id = chosen.environment ?? (await ownEnvironment(api, chosen.tier));
  const agent = model === undefined ? id : { type: "agent_with_overrides" as const, id, model };
  return (await api.call((once) => api.sdk.beta.sessions.create({ agent, environment_id, title }, once))).id;
}
