import { Buffer } from "node:buffer";
import type { AgentSession, AgentSessionDeleted } from "openai/resources/beta/agents/agents";
import { z } from "zod";
import type { SessionSpec } from "../../../core/config.ts";
import { nullIfMissing } from "../../../core/errors.ts";
import { newId } from "../../../core/ids.ts";
import { libraryOf } from "../../../features/files/library.ts";
import { sessionListing } from "../../../features/fleet/filter.ts";
import { ADMIN, BROWSE, requireToSend, RUN, SEND_OR_APPROVE, WATCH } from "../../../features/keys/access.ts";
import { Reference } from "../../../store/fields.ts";
import { metadataIn, withMetadataParams } from "../../http/list-query.ts";
import type { ApiContext } from "../../http/router.ts";
import { serveSse } from "../../http/sse.ts";
import type { GivenFile } from "../../planning/environment.ts";
import { startSession, usableVaults, withoutGuessing } from "../../planning/start.ts";
import { PageQuery, storedPage } from "../paging.ts";
import { chooseAgent, chooseEnvironment, requireToChoose, requireToReachServers, resourcesOf } from "../plan.ts";
import type { FileParams } from "../schemas/environment.ts";
import { lacking, only } from "../schemas/fields.ts";
import { EventsCreate, type InputEvent } from "../schemas/inputs.ts";
import { isMessage, SessionCreate, SessionUpdate } from "../schemas/sessions.ts";
import { sessionObject } from "../session.ts";
import { decodeBudget, initialEvents } from "../translate/inputs.ts";
import { filePath, putFile } from "./environments.ts";
import { openFeed, untilIdle } from "./feed.ts";
import { openAiGroup } from "./route.ts";

export const sessions = openAiGroup();

async function planSession(c: ApiContext, params: SessionCreate, files: FileParams[]): Promise<SessionSpec> {
  const { store, caller } = c.var;
  const [agent, environment] = await Promise.all([chooseAgent(store, params), chooseEnvironment(store, params)]);
  requireToReachServers(caller, params, agent);
  const mounted = files.filter((file) => file.type === "file_id");
  const library = libraryOf(store, c.env);
  const resources = await resourcesOf({ store, files: library }, environment, mounted);
  const describe = async (file: FileParams): Promise<GivenFile> => {
    const place = { id: newId("envfile"), path: file.path };
    if (file.type === "inline") return { ...place, bytes: Buffer.byteLength(file.data, "base64"), upload: null };
    return { ...place, bytes: (await library.find(file.file_id)).size_bytes, upload: file.file_id };
  };
  return {
    agent,
    environment: { ...environment, givenFiles: await Promise.all(files.map(describe)) },
    resources,
    vaultIds: await usableVaults(store, params.vault_ids),
    title: null,
    metadata: params.metadata ?? {},
    settings: {},
    budgetUsd: decodeBudget(params.spend_control ?? null),
    origin: null,
    keyId: caller.key.id,
  };
}

/** Inline files go straight into the workspace, so the messages wait for them. A retry goes on where this stopped. */
async function create(
  c: ApiContext,
  id: string,
  spec: SessionSpec,
  inputs: InputEvent[],
  files: FileParams[],
): Promise<AgentSession> {
  const object = sessionObject(c.env, id);
  const inline = files.filter(({ type }) => type === "inline");
  const { session, hasBegun } = await object.openAiCreate(spec, inline.length === 0 ? inputs : []);
  if (inline.length === 0 || hasBegun) return session;
  for (const file of inline) await putFile(c, id, file);
  return object.openAiBegin(inputs, c.var.identity);
}

sessions.add(
  "POST /agents/sessions",
  "Create a session, and with `stream` follow its first turn",
  { id: "openAiCreateSession", scopes: RUN, body: SessionCreate },
  async ({ c, store, caller, identity, body }) => {
    requireToChoose(caller, body);
    const inputs = initialEvents(body);
    const asked = (body.environment?.type === "openai_hosted" && body.environment.files) || [];
    const files = asked.map((file, index) => ({ ...file, path: filePath(file, `environment.files[${index}].`) }));
    const session = await startSession(
      store,
      inputs.some(isMessage) ? identity : withoutGuessing(identity),
      () => planSession(c, body, files),
      (id, spec) => create(c, id, spec, inputs, files),
    );
    return body.stream ? serveSse(untilIdle(await openFeed(c, session.id, 1)), c) : session;
  },
);

sessions.add(
  "GET /agents/sessions",
  "List sessions",
  {
    id: "openAiListSessions",
    scopes: BROWSE,
    query: withMetadataParams(
      PageQuery.extend({ agent_id: Reference.optional(), fleet_id: lacking("Belay has no fleets") }),
    ),
  },
  async ({ store, env, query }) => {
    const always = { includeArchived: false, since: 0, until: Number.MAX_SAFE_INTEGER };
    const listing = sessionListing({ ...always, agentId: query.agent_id, metadata: metadataIn(query) }, query.order);
    const rows = await storedPage(store, { ...listing, decode: ({ id }: { id: string }) => id }, query);
    // The index holds too little for this protocol's view, so each session is asked.
    const found = await Promise.all(
      rows.data.map((id) => sessionObject(env, id).openAiRetrieve().catch(nullIfMissing)),
    );
    return { ...rows, data: found.filter((session) => session !== null) };
  },
);

sessions.add(
  "GET /agents/sessions/{id}",
  "Get a session",
  { id: "openAiGetSession", scopes: WATCH },
  ({ env, params }) => sessionObject(env, params.id).openAiRetrieve(),
);

sessions.add(
  "POST /agents/sessions/{id}",
  "Update a session",
  { id: "openAiUpdateSession", scopes: RUN, body: SessionUpdate },
  ({ env, identity, params, body }) => sessionObject(env, params.id).openAiUpdate(body, identity),
);

sessions.add(
  "DELETE /agents/sessions/{id}",
  "Delete a session",
  { id: "openAiDeleteSession", scopes: ADMIN },
  async ({ env, params: { id } }): Promise<AgentSessionDeleted> => {
    await sessionObject(env, id).openAiRemove();
    return { object: "agent.session.deleted", id, deleted: true };
  },
);

sessions.add(
  "POST /agents/sessions/{id}/events",
  "Send a message, a cancel, a function's result or an approval",
  { id: "openAiSendEvents", scopes: SEND_OR_APPROVE, body: EventsCreate },
  async ({ c, env, caller, identity, params, body }) => {
    requireToSend(caller, body.events);
    await sessionObject(env, params.id).openAiSend(body.events, identity);
    return c.body(null, 202);
  },
);

sessions.add(
  "GET /agents/sessions/{id}/events",
  "Stream a session's events from now on",
  {
    id: "openAiStreamEvents",
    scopes: WATCH,
    query: z.strictObject({ include_obfuscation: only(["false"], "events have no padding") }),
  },
  async ({ c, params }) => serveSse(await openFeed(c, params.id), c),
);
