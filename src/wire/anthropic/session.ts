// The half of this protocol that runs in a session's object: it decodes a request, and encodes the answer from the log.

import { InputRefused } from "../../core/commands/accept-inputs.ts";
import { archiveSession, archiveThread, deleteSession, refuseIfArchived } from "../../core/commands/manage-session.ts";
import type { SessionPatch } from "../../core/commands/update-session.ts";
import type { SessionConfig } from "../../core/config.ts";
import { RequestError } from "../../core/errors.ts";
import { type SplicedJson, splitAtFiles } from "../../core/log/files.ts";
import type { Log } from "../../core/log/log.ts";
import { statusOf } from "../../core/log/state.ts";
import { threadNamed } from "../../core/log/threads.ts";
import { requireAbility } from "../../core/policy/abilities.ts";
import type { Env } from "../../env.ts";
import type { FileResource } from "../../features/files/schemas.ts";
import type { RepositoryResource } from "../../features/repositories/schemas.ts";
import { eraseToken, markReplaced, replaceToken } from "../../features/repositories/tokens.ts";
import { LIMITS } from "../../limits.ts";
import type { Requester } from "../../runtime/feed.ts";
import { isRepeat, onceFor, openSession, requirePrices, RUNTIME_METHODS, sendInputs } from "../../runtime/methods.ts";
import type { Services } from "../../runtime/parts.ts";
import { type ClientOf, repeatable, sessionClient, unrepeatable } from "../../runtime/rpc.ts";
import { patchMetadata } from "../../store/fields.ts";
import type { RequestIdentity } from "../../store/receipts.ts";
import { onceListed, updateOnce } from "../planning/changes.ts";
import { refuseClash } from "../planning/mount-paths.ts";
import type { SessionResource } from "../planning/schemas.ts";
import { patchedToolsets } from "./catalog/agent-definition.ts";
import { project } from "./events/encode.ts";
import { listEvents, withStandIns } from "./events/list.ts";
import { listThreads, sessionView, threadView } from "./events/views.ts";
import type { EventPage, EventQuery } from "./schemas/events.ts";
import type { InputEvent } from "./schemas/inputs.ts";
import { patchSettings } from "./schemas/run-settings.ts";
import type { Session, SessionUpdate } from "./schemas/sessions.ts";
import type { ThreadQuery } from "./schemas/threads.ts";
import { encodeAgent } from "./translate/agent.ts";
import { decodeInput } from "./translate/content.ts";
import { decodeBudget, decodePlan, encodeResources, type SessionPlan } from "./translate/plan.ts";

export type NewSession = SessionPlan & { initialEvents: InputEvent[] };

export function viewNow({ log, clock }: Services): Session {
  return sessionView(log.state, clock.now());
}

export const SESSION_METHODS = {
  /** Returns the session as it is, if it exists already. `tokens` are its repositories', by resource id. */
  create: {
    ...repeatable(async (session, { initialEvents, ...plan }: NewSession, tokens: Record<string, string> = {}) => {
      await openSession(session, decodePlan(plan), initialEvents.map(decodeInput), tokens).catch(
        namingField(initialEvents),
      );
      return onceListed(session, viewNow(session));
    }),
    creates: true as const,
  },

  retrieve: repeatable((session) => {
    const { state } = session.log;
    if (statusOf(state) === "idle") session.observer?.seen(state.seq);
    return viewNow(session);
  }),

  update: repeatable(async (session, params: SessionUpdate, request: RequestIdentity) => {
    const { agent, budgetUsd } = session.log.state.config;
    if (params.budget && budgetUsd === null) await requirePrices(agent, (id) => session.model.terms(id));
    updateOnce(session, request, (config) => patchOf(config, params));
    return onceListed(session, viewNow(session));
  }),

  archive: repeatable((session, request: RequestIdentity) => {
    onceFor(session, request, () => archiveSession(session.log));
    return onceListed(session, viewNow(session));
  }),

  remove: unrepeatable((session) => onceListed(session, deleteSession(session.log))),

  /** With `filePlaces`, events with large files come as the JSON of `{data: events}`. */
  send: repeatable(async (session, inputs: InputEvent[], request: RequestIdentity, filePlaces?: boolean) => {
    const { log } = session;
    const entries = await sendInputs(session, inputs.map(decodeInput), request).catch(namingField(inputs));
    const events = entries.flatMap((entry) => project(log, entry).map(({ event }) => ({ entry, event })));
    const data = events.map(({ entry, event }) => (filePlaces ? withStandIns(log, entry, event) : event));
    const isWhole = data.every((shown, index) => shown === events[index]?.event);
    return isWhole ? data : { echo: splitAtFiles(JSON.stringify({ data })) };
  }),

  listEvents: repeatable(({ log, observer }, query: EventQuery): EventPage | SplicedJson => {
    const { newestSeq, hasStandIns, ...page } = listEvents(log, query);
    observer?.seen(newestSeq);
    return hasStandIns ? splitAtFiles(JSON.stringify(page)) : page;
  }),

  listThreads: repeatable(({ log, clock }, query: ThreadQuery) => listThreads(log, query, clock.now())),

  retrieveThread: repeatable(({ log, clock }, id: string) => threadView(log, threadNamed(log.state, id), clock.now())),

  archiveThread: repeatable(({ log, clock }, id: string) => {
    archiveThread(log, id);
    return threadView(log, threadNamed(log.state, id), clock.now());
  }),

  /** Changes only the list of resources. The files are mounted at the start of the next turn. */
  addResource: repeatable((session, resource: FileResource, request: RequestIdentity) => {
    const { log } = session;
    const [seq = 0] = onceFor(session, request, () => addResource(log, resource));
    // A repeat gets the resource that the first request added, which is the last in that entry's list.
    const record = log.get(seq)?.record;
    const added = record?.type === "session.updated" ? record.changes.resources?.at(-1) : undefined;
    return onceListed(session, (added as FileResource | undefined) ?? resource);
  }),

  replaceToken: repeatable(async (session, id: string, token: string, request: RequestIdentity) => {
    const { log } = session;
    if (!isRepeat(session, request)) {
      refuseIfArchived(log.state);
      await replaceToken(session, findRepository(log, id), token, request.actor);
    }
    onceFor(session, request, () => markReplaced(session, findRepository(log, id)));
    return onceListed(session, findRepository(log, id));
  }),

  removeResource: unrepeatable(async (session, id: string) => {
    refuseIfArchived(session.log.state);
    await eraseToken(session, id);
    return onceListed(session, removeResource(session.log, id));
  }),
};

export type SessionApi = ClientOf<typeof SESSION_METHODS & Pick<typeof RUNTIME_METHODS, "readLoggedFile">>;

export function sessionObject(env: Env, id: string, requester?: Requester): SessionApi {
  return sessionClient(env, id, { ...SESSION_METHODS, readLoggedFile: RUNTIME_METHODS.readLoggedFile }, requester);
}

function patchOf(
  config: SessionConfig,
  { title, vault_ids, metadata, agent, belay, budget }: SessionUpdate,
): SessionPatch {
  if (vault_ids && JSON.stringify(vault_ids) !== JSON.stringify(config.vaultIds)) {
    throw new RequestError(
      "invalid",
      "vault_ids: a change is not supported once a session exists. To revoke a credential, archive it.",
    );
  }
  return {
    title,
    metadata: patchMetadata(config.metadata, metadata),
    settings: patchSettings(config.settings, belay),
    budgetUsd: budget === undefined ? undefined : decodeBudget(budget),
    agent: agent ? { ...config.agent, toolsets: patchedToolsets(encodeAgent(config.agent), agent) } : undefined,
  };
}

/** The field of each event that names its call or thread. */
const TARGETS: Partial<Record<InputEvent["type"], string>> = {
  "user.interrupt": ".session_thread_id",
  "user.custom_tool_result": ".custom_tool_use_id",
  "user.tool_result": ".tool_use_id",
  "user.tool_confirmation": ".tool_use_id",
};

function namingField(inputs: InputEvent[]): (error: unknown) => never {
  return (error) => {
    if (!(error instanceof InputRefused)) throw error;
    const { code, index, message } = error;
    const target = code === "invalid" ? TARGETS[inputs[index]?.type ?? "user.message"] : undefined;
    throw new RequestError(code, `events[${index}]${target ?? ""}: ${message}`);
  };
}

export function findResource(resources: readonly SessionResource[], id: string): SessionResource {
  // The SDK gives some kinds of resource no id.
  const found = resources.find((resource) => "id" in resource && resource.id === id);
  if (!found) throw new RequestError("not_found", `The session has no resource with the id ${JSON.stringify(id)}.`);
  return found;
}

/** Returns the seq of its entry. */
function addResource(log: Log, resource: FileResource): number[] {
  requireAbility(log.state.config, "checkpoints", "A resource of type file");
  refuseIfArchived(log.state);
  const resources = encodeResources(log.state.config);
  if (resources.length >= LIMITS.sessionResources) {
    throw new RequestError(
      "invalid",
      `A session may have at most ${LIMITS.sessionResources} resources. Delete one first.`,
    );
  }
  refuseClash(resources, resource, "mount_path");
  log.append([{ type: "session.updated", changes: { resources: [...resources, resource] } }]);
  return [log.state.seq];
}

function removeResource(log: Log, id: string): void {
  refuseIfArchived(log.state);
  const resources = encodeResources(log.state.config);
  const removed = findResource(resources, id);
  log.append([{ type: "session.updated", changes: { resources: resources.filter((other) => other !== removed) } }]);
}

function findRepository(log: Log, id: string): RepositoryResource {
  const resource = findResource(encodeResources(log.state.config), id);
  if (resource.type === "github_repository") return resource;
  throw new RequestError("invalid", `authorization_token: a resource of type ${resource.type} has no token`);
}
