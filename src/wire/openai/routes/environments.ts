// A template is what Belay calls an environment. This protocol's environment is one session's sandbox.

import type { HostedEnvironmentFile } from "openai/resources/beta/agents/agents";
import type { EnvironmentInfo } from "openai/resources/beta/agents/environments/environments";
import type { EnvironmentFile } from "openai/resources/beta/agents/environments/files";
import type {
  EnvironmentTemplate,
  EnvironmentTemplateDeleted,
} from "openai/resources/beta/agents/environments/templates";
import { z } from "zod";
import type { EnvironmentSpec } from "../../../core/config.ts";
import { nullIfMissing, RequestError } from "../../../core/errors.ts";
import { libraryOf } from "../../../features/files/library.ts";
import { ADMIN, BROWSE, RUN } from "../../../features/keys/access.ts";
import { LIMITS } from "../../../limits.ts";
import { toStream } from "../../../sandbox/workspace/bytes.ts";
import { WORKSPACE_ROOT } from "../../../sandbox/workspace/roots.ts";
import { patched } from "../../../store/fields.ts";
import { belaySession } from "../../belay/session.ts";
import { deleteEnvironment, ENVIRONMENTS, readEnvironment, type Saved, saveEnvironment } from "../../catalog.ts";
import { PAGE_PARAMS } from "../../http/list-query.ts";
import type { ApiContext } from "../../http/router.ts";
import { mountPath } from "../../planning/mount-paths.ts";
import { environmentId, seconds, sessionOfEnvironment } from "../ids.ts";
import { mapPage, PageQuery, storedPage } from "../paging.ts";
import { FileParams, TemplateParams } from "../schemas/environment.ts";
import { only } from "../schemas/fields.ts";
import { sessionObject } from "../session.ts";
import { blankEnvironment, reviseEnvironment, setupView } from "../translate/environment.ts";
import { openAiGroup } from "./route.ts";

export const environments = openAiGroup();

const TEMPLATES = "/agents/environments/templates";
const UNNAMED = "Unnamed template";

function view({ spec, name, created_at, updated_at }: Saved<EnvironmentSpec>): EnvironmentTemplate {
  return {
    object: "agent.environment.template",
    id: spec.id,
    name: name === UNNAMED ? null : name,
    ...setupView(spec.network, spec.packages),
    created_at: seconds(created_at),
    updated_at: seconds(updated_at),
  };
}

/** `prefix` is where the request has the file. */
export function filePath(file: FileParams, prefix = ""): string {
  const path = mountPath(file.path, WORKSPACE_ROOT, `${prefix}path`);
  if (path.startsWith(`${WORKSPACE_ROOT}/`)) return path;
  throw new RequestError("invalid", `${prefix}path: must be under ${WORKSPACE_ROOT}`);
}

/** Writes a file into an idle session's workspace. */
export async function putFile(c: ApiContext, sessionId: string, file: FileParams): Promise<EnvironmentFile> {
  const path = filePath(file);
  const put = async (size: number, body: ReadableStream<Uint8Array>): Promise<EnvironmentFile> => {
    await belaySession(c.env, sessionId).upload({ path: path.slice(WORKSPACE_ROOT.length + 1), size }, body);
    return { object: "agent.environment.file", environment_id: environmentId(sessionId), path, size_bytes: size };
  };
  if (file.type === "inline") {
    const blob = new Blob([Uint8Array.fromBase64(file.data)]);
    return put(blob.size, blob.stream() as ReadableStream<Uint8Array>);
  }
  const library = libraryOf(c.var.store, c.env);
  const stored = await library.findReadable(file.file_id);
  return put(stored.size_bytes, toStream(library.read(stored)).pipeThrough(new FixedLengthStream(stored.size_bytes)));
}

/** The session whose environment it is. */
async function sessionOf(c: ApiContext, id: string): Promise<{ id: string; files: HostedEnvironmentFile[] }> {
  const session = await sessionObject(c.env, sessionOfEnvironment(id)).openAiRetrieve().catch(nullIfMissing);
  if (session?.environment.type === "openai_hosted") return { id: session.id, files: session.environment.files };
  throw new RequestError("not_found", "There is no environment with this id.");
}

environments.add(
  `POST ${TEMPLATES}`,
  "Create a template",
  { id: "openAiCreateTemplate", scopes: ADMIN, body: TemplateParams },
  async ({ store, env, identity, body }) => {
    const template = { name: body.name ?? UNNAMED, spec: reviseEnvironment(blankEnvironment(""), body) };
    return view(await saveEnvironment(store, env, template, identity));
  },
);

environments.add(
  `GET ${TEMPLATES}`,
  "List templates",
  { id: "openAiListTemplates", scopes: BROWSE, query: PageQuery },
  async ({ store, query }) => mapPage(await storedPage(store, ENVIRONMENTS, query), view),
);

environments.add(
  `GET ${TEMPLATES}/{id}`,
  "Get a template",
  { id: "openAiGetTemplate", scopes: BROWSE },
  async ({ store, params }) => view(await readEnvironment(store, params.id)),
);

environments.add(
  `POST ${TEMPLATES}/{id}`,
  "Update a template",
  { id: "openAiUpdateTemplate", scopes: ADMIN, body: TemplateParams },
  async ({ store, env, identity, params, body }) => {
    const { name, spec, updated_at } = await readEnvironment(store, params.id);
    const template = { name: patched(name, body.name, UNNAMED), spec: reviseEnvironment(spec, body), updated_at };
    return view(await saveEnvironment(store, env, template, identity));
  },
);

environments.add(
  `DELETE ${TEMPLATES}/{id}`,
  "Delete a template",
  { id: "openAiDeleteTemplate", scopes: ADMIN },
  async ({ store, params: { id } }): Promise<EnvironmentTemplateDeleted> => {
    await readEnvironment(store, id);
    await deleteEnvironment(store, id);
    return { object: "agent.environment.template.deleted", id, deleted: true };
  },
);

environments.add(
  "GET /agents/environments/{id}",
  "Get a session's environment",
  { id: "openAiGetEnvironment", scopes: BROWSE },
  async ({ c, params: { id } }): Promise<EnvironmentInfo> => {
    const { files } = await sessionOf(c, id);
    // A sandbox starts whenever a call needs one, so no client has to wait for it.
    return {
      object: "agent.environment",
      id,
      type: "openai_hosted",
      status: "connected",
      files,
      plugins: [],
      skills: [],
    };
  },
);

environments.add(
  "POST /agents/environments/{id}/files",
  "Write a file into the workspace of an idle session",
  { id: "openAiAddEnvironmentFile", scopes: RUN, body: FileParams },
  async ({ c, params, body }) => putFile(c, (await sessionOf(c, params.id)).id, body),
);

environments.add(
  "GET /agents/environments/{id}/files",
  "List the files of a session's newest checkpoint",
  {
    id: "openAiListEnvironmentFiles",
    scopes: BROWSE,
    query: z.strictObject({
      ...PAGE_PARAMS,
      path: z.string().max(LIMITS.pathBytes).startsWith("/").default(WORKSPACE_ROOT),
      order: only(["asc"], "files come in the order of their paths"),
    }),
  },
  async ({ c, env, params, query }) => {
    const path = query.path.replace(/(?<=.)\/$/, "");
    return sessionObject(env, (await sessionOf(c, params.id)).id).openAiFiles({ ...query, path });
  },
);
