// The half of this protocol that runs in a session's object.

import { deleteSession } from "../../core/commands/manage-session.ts";
import type { SessionPatch } from "../../core/commands/update-session.ts";
import type { SessionConfig, SessionSpec } from "../../core/config.ts";
import { RequestError } from "../../core/errors.ts";
import { splitAtFiles } from "../../core/log/files.ts";
import type { Log } from "../../core/log/log.ts";
import type { Env } from "../../env.ts";
import { openSession, requirePrices, RUNTIME_METHODS, sendInputs } from "../../runtime/methods.ts";
import { type ClientOf, repeatable, sessionClient, unrepeatable } from "../../runtime/rpc.ts";
import type { RequestIdentity } from "../../store/receipts.ts";
import { onceListed, updateOnce } from "../planning/changes.ts";
import { findArtifact, listArtifacts } from "./log/artifacts.ts";
import { type FileQuery, listFiles } from "./log/files.ts";
import { findTurn, listItems, listSubagents, listTurns, type Owner, threadOfOwner } from "./log/lists.ts";
import { findEvaluation, listEvaluations } from "./log/outcomes.ts";
import { turnView } from "./log/turns.ts";
import { sessionView, subagentView } from "./log/views.ts";
import type { PageQuery } from "./paging.ts";
import type { InputEvent } from "./schemas/inputs.ts";
import type { SessionUpdate } from "./schemas/sessions.ts";
import { reviseAgent } from "./translate/agent.ts";
import { decodeBudget, decodeEvent } from "./translate/inputs.ts";

export const OPENAI_METHODS = {
  /** Does nothing if the session exists already. Returns it, and whether it has had a message. */
  openAiCreate: {
    ...repeatable(async (session, spec: SessionSpec, events: InputEvent[]) => {
      await openSession(session, spec, events.flatMap(decodeEvent), {});
      return onceListed(session, { session: sessionView(session.log), hasBegun: hasMessage(session.log) });
    }),
    creates: true as const,
  },

  /** Takes a new session's first messages, once its files are in place. */
  openAiBegin: repeatable(async (session, events: InputEvent[], request: RequestIdentity) => {
    if (!hasMessage(session.log) && events.length > 0) await sendInputs(session, events.flatMap(decodeEvent), request);
    return sessionView(session.log);
  }),

  openAiRetrieve: repeatable(({ log }) => sessionView(log)),

  openAiUpdate: repeatable(async (session, params: SessionUpdate, request: RequestIdentity) => {
    const { log, model } = session;
    const { agent, budgetUsd } = patchOf(log.state.config, params);
    const next = { agent: agent ?? log.state.config.agent, budgetUsd: budgetUsd ?? log.state.config.budgetUsd };
    if (budgetUsd !== null && next.budgetUsd !== null) await requirePrices(next.agent, (id) => model.terms(id));
    updateOnce(session, request, (config) => patchOf(config, params));
    return onceListed(session, sessionView(log));
  }),

  openAiRemove: unrepeatable((session) => onceListed(session, deleteSession(session.log))),

  openAiSend: repeatable(async (session, events: InputEvent[], request: RequestIdentity) => {
    await sendInputs(session, events.flatMap(decodeEvent), request);
  }),

  openAiTurn: repeatable(({ log }, owner: Owner) => turnView(log, findTurn(log, owner))),
  openAiTurns: repeatable(({ log }, owner: Owner, query: PageQuery) => listTurns(log, owner, query)),
  openAiItems: repeatable(async ({ log }, owner: Owner, query: PageQuery) =>
    splitAtFiles(JSON.stringify(await listItems(log, owner, query))),
  ),

  openAiSubagent: repeatable(({ log }, owner: Owner) => subagentView(log, threadOfOwner(log, owner))),
  openAiSubagents: repeatable(({ log }, query: PageQuery) => listSubagents(log, query)),

  openAiArtifact: repeatable(async (session, id: string) => (await findArtifact(session, id)).view),
  openAiArtifacts: repeatable((session, query: PageQuery) => listArtifacts(session, query)),
  openAiReadArtifact: repeatable(
    async (session, id: string) => new Response((await findArtifact(session, id)).file.open()),
  ),

  openAiEvaluation: repeatable(({ log }, outcomeId: string, id: string) => findEvaluation(log, outcomeId, id)),
  openAiEvaluations: repeatable(({ log }, outcomeId: string, query: PageQuery) =>
    listEvaluations(log, outcomeId, query),
  ),

  openAiFiles: repeatable((session, query: FileQuery) => listFiles(session, query)),
};

export type SessionApi = ClientOf<typeof OPENAI_METHODS & Pick<typeof RUNTIME_METHODS, "readLoggedFile">>;

export function sessionObject(env: Env, id: string): SessionApi {
  return sessionClient(env, id, { ...OPENAI_METHODS, readLoggedFile: RUNTIME_METHODS.readLoggedFile });
}

function hasMessage(log: Log): boolean {
  const [message] = log.read({ from: 1, types: ["message.received"] });
  return message !== undefined;
}

function patchOf(config: SessionConfig, { agent, metadata, spend_control, vault_ids }: SessionUpdate): SessionPatch {
  if (vault_ids !== undefined && JSON.stringify(vault_ids ?? []) !== JSON.stringify(config.vaultIds))
    throw new RequestError("invalid", "vault_ids: a change is not supported once a session exists.");
  return {
    agent: agent && reviseAgent(config.agent, agent, "agent."),
    metadata: metadata === undefined ? undefined : (metadata ?? {}),
    budgetUsd: spend_control === undefined ? undefined : decodeBudget(spend_control),
  };
}
