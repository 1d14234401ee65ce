import { z } from "zod";
import { UPLOAD, WATCH } from "../../features/keys/access.ts";
import { LIMITS } from "../../limits.ts";
import { percentDecode, toText } from "../../sandbox/workspace/paths.ts";
import { ChangedFilesPage, CheckpointPage, DiffPage, WorkspaceListing } from "../../sandbox/workspace/schemas.ts";
import { Reference } from "../../store/fields.ts";
import { PAGE_PARAMS, PageParam } from "../http/list-query.ts";
import { bodyStream } from "../http/posts.ts";
import { type ApiContext, asJson, BINARY, INERT_HEADERS, Routes, strictQuery } from "../http/router.ts";
import { belaySession } from "./session.ts";

export const workspaceRoutes = new Routes("Workspace");

const NAMES_BEFORE_PATH = "/v1/belay/sessions/:id/workspace".split("/").length;
const description = "`path` is relative to `/workspace`, and empty for that folder. Slashes need no escaping.";

const FormatParam = z.literal("tar").optional();
const ReadQuery = strictQuery({
  at: Reference.optional().describe("An event's id: give the path as it was just after that event."),
  format: FormatParam.describe("Give a folder as a tar, not as a listing."),
  page: z.string().max(LIMITS.pathBytes).optional().describe("The `next_page` of a listing."),
});
const UploadQuery = strictQuery({ format: FormatParam.describe("The body is a tar to unpack into the folder.") });

const BYTES = { "application/octet-stream": { schema: BINARY }, "application/x-tar": { schema: BINARY } };

/** From the raw URL, because a name need not be UTF-8. */
function filePath(c: ApiContext): string {
  return toText(percentDecode(new URL(c.req.url).pathname.split("/").slice(NAMES_BEFORE_PATH).join("/")));
}

workspaceRoutes.add(
  "GET /v1/belay/sessions/{id}/workspace/{path}",
  "Download a file, or list or download a folder",
  {
    id: "readWorkspace",
    scopes: WATCH,
    description,
    query: ReadQuery,
    responses: {
      200: {
        description: "The path as of the latest checkpoint, or of `at`.",
        content: { ...BYTES, ...asJson(WorkspaceListing) },
      },
    },
  },
  async ({ c, env, params, query }) => {
    const { body, headers } = await belaySession(env, params.id).readFile({ ...query, path: filePath(c) });
    return new Response(body, { headers: { ...Object.fromEntries(headers), ...INERT_HEADERS } });
  },
);

workspaceRoutes.add(
  "PUT /v1/belay/sessions/{id}/workspace/{path}",
  "Upload a file or a tar to an idle session",
  {
    id: "uploadToWorkspace",
    scopes: UPLOAD,
    description,
    query: UploadQuery,
    upload: BYTES,
    responses: { 204: { description: "The files are stored durably." } },
  },
  async ({ c, env, params, query: { format } }) => {
    const length = c.req.header("content-length");
    const target = { path: filePath(c), format, size: length === undefined ? undefined : Number(length) };
    await belaySession(env, params.id).upload(target, bodyStream(c));
    return c.body(null, 204);
  },
);

workspaceRoutes.add(
  "GET /v1/belay/sessions/{id}/checkpoints",
  "List a session's checkpoints",
  {
    id: "listCheckpoints",
    scopes: WATCH,
    query: strictQuery({ ...PAGE_PARAMS, order: z.enum(["asc", "desc"]).default("asc") }),
    answer: CheckpointPage,
  },
  ({ env, params, query }) => belaySession(env, params.id).listCheckpoints(query),
);

const DiffParams = strictQuery({
  from: Reference.optional().describe("An event's id. Without it, every file counts as added."),
  to: Reference.optional().describe("An event's id. Without it, the latest checkpoint."),
  path: z.string().max(LIMITS.pathBytes).default("").describe("Only this file or folder, relative to `/workspace`."),
  limit: z.coerce.number().int().min(1).max(LIMITS.listingEntries).default(LIMITS.listingEntries),
  page: PageParam,
});

workspaceRoutes.add(
  "GET /v1/belay/sessions/{id}/diff",
  "Compare the files just after two events",
  {
    id: "diffWorkspace",
    scopes: WATCH,
    query: DiffParams,
    answer: DiffPage,
    says: "A page of changes. It may be short, or empty, and still have a `next_page`.",
  },
  ({ env, params, query }) => belaySession(env, params.id).diff(query),
);

const ChangesParams = strictQuery({
  ...PAGE_PARAMS,
  contains: z.string().max(LIMITS.pathBytes).default("").describe("Only paths with this text in them, in any case."),
});

workspaceRoutes.add(
  "GET /v1/belay/sessions/{id}/changes",
  "List the events at which files changed, with their paths",
  {
    id: "listChanges",
    scopes: WATCH,
    query: ChangesParams,
    answer: ChangedFilesPage,
    says: "Oldest first. A page may be short, or empty, and still have a `next_page`.",
  },
  ({ env, params, query }) => belaySession(env, params.id).listChanges(query),
);
