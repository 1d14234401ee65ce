import type { RequestIdentity } from "../core/ports/receipts.ts";
import type { NewSession, SessionApi } from "../core/ports/session.ts";
import { ApiError } from "../protocol/errors.ts";
import { newId } from "../protocol/ids.ts";
import { resolveRunSettings } from "../protocol/run-settings.ts";
import type { Session, SessionCreate } from "../protocol/sessions.ts";
import { freezeAgent } from "./agent-definition.ts";
import { getAgent } from "./agents.ts";
import { getEnvironment } from "./environments.ts";
import { dropReceipt, once } from "./once.ts";
import { wasDeleted } from "./session-index.ts";

type Frozen = Pick<NewSession, "agent" | "environment">;

async function freeze(db: D1Database, params: SessionCreate): Promise<Frozen> {
  const choice = typeof params.agent === "string" ? { type: "agent" as const, id: params.agent } : params.agent;
  const [agent, environment] = await Promise.all([
    getAgent(db, choice.id, choice.version),
    getEnvironment(db, params.environment_id),
  ]);
  if (agent.archived_at !== null) {
    throw new ApiError(400, `agent: ${agent.id} is archived, so it cannot start a session`);
  }
  if (environment.archived_at !== null) {
    throw new ApiError(400, `environment_id: ${environment.id} is archived, so it cannot start a session`);
  }
  return {
    agent: freezeAgent(agent, choice.type === "agent_with_overrides" ? choice : {}),
    environment: { id: environment.id, settings: environment.belay },
  };
}

/** Settles the session's id, agent and environment in the request's receipt. */
async function reserve(
  db: D1Database,
  params: SessionCreate,
  request: RequestIdentity,
): Promise<Frozen & { id: string }> {
  const freshId = newId("sesn");
  const reserved = await once(db, request, async () => ({
    outcome: { id: freshId, ...(await freeze(db, params)) },
    statements: [],
  }));
  if (reserved.id !== freshId && (await wasDeleted(db, reserved.id))) {
    throw new ApiError(409, `This request already created session ${reserved.id}, which has since been deleted.`);
  }
  return reserved;
}

/**
 * D1 and the session's object share no transaction. So the reservation comes first, and a repeat of a request that was
 * cut short finishes the same session, whatever has happened to the agent since.
 */
export async function startSession(
  db: D1Database,
  params: SessionCreate,
  request: RequestIdentity,
  objectOf: (id: string) => Pick<SessionApi, "create">,
): Promise<Session> {
  const { id, ...frozen } = await reserve(db, params, request);
  try {
    return await objectOf(id).create({
      ...frozen,
      title: params.title ?? null,
      metadata: params.metadata ?? {},
      settings: resolveRunSettings(params.belay) ?? {},
      initialEvents: params.initial_events ?? [],
    });
  } catch (error) {
    // A refusal created nothing, so it must not use up the key.
    if (error instanceof ApiError && error.status === 400) await dropReceipt(db, request);
    throw error;
  }
}
