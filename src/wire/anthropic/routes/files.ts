import { z } from "zod";
import { RequestError } from "../../../core/errors.ts";
import { type Library, libraryOf } from "../../../features/files/library.ts";
import {
  DeletedFile,
  FileList,
  FileMetadata,
  type FilePage,
  FileUploadFields,
} from "../../../features/files/schemas.ts";
import { ADMIN, BROWSE, RUN } from "../../../features/keys/access.ts";
import { LIMITS } from "../../../limits.ts";
import { Reference } from "../../../store/fields.ts";
import { deleteFile, downloadFile, uploadFile } from "../../http/files.ts";
import { PageParam } from "../../http/list-query.ts";
import { arrayParam, BINARY, Routes, strictQuery } from "../../http/router.ts";
import { USE_LATER_SDK } from "./earlier-sdks.ts";

export const fileRoutes = new Routes("Files");

const IdsParam = arrayParam(Reference, LIMITS.pageItems).describe("Only these, in one page.");

const FileListQuery = strictQuery({
  limit: z.coerce.number().int().min(1).max(LIMITS.pageFiles).optional(),
  page: PageParam,
  scope_id: Reference.optional().describe(
    "A session, whose inputs and outputs are then listed in place of the uploads.",
  ),
  belay_only: z.literal("outputs").optional().describe("With `scope_id`, leaves out the inputs."),
  after_id: Reference.optional().describe("Starts after this file, in place of `page`."),
  before_id: z
    .never({ error: `Belay does not page backwards. ${USE_LATER_SDK}` })
    .optional()
    .meta({ type: "null" }),
  "ids[]": IdsParam,
  // The SDK sends null as an empty value.
  ids: z.preprocess((value) => (value === "" ? undefined : value), IdsParam).optional(),
});

async function listFiles(library: Library, query: z.output<typeof FileListQuery>): Promise<FilePage> {
  const { limit, scope_id, after_id } = query;
  const ids = query["ids[]"] ?? query.ids;
  if (ids) {
    if ((limit ?? query.page ?? after_id) !== undefined)
      throw new RequestError("invalid", "query parameter ids: does not go with limit, page or after_id");
    const files = await library.findAll([...new Set(ids)]);
    return { data: files.filter(({ scope }) => !scope_id || scope?.id === scope_id), next_page: null };
  }
  if (after_id && query.page) throw new RequestError("invalid", "query parameter after_id: does not go with page");
  const page = after_id ? await library.pageAfter(after_id, scope_id) : query.page;
  const asked = { limit: limit ?? LIMITS.defaultPageItems, page };
  return scope_id && !query.belay_only ? library.listWithInputs(scope_id, asked) : library.list(scope_id, asked);
}

const upload = { "multipart/form-data": { schema: FileUploadFields.extend({ file: BINARY }) } };

fileRoutes.add(
  "POST /v1/files",
  "Upload a file",
  { id: "uploadFile", scopes: RUN, upload, answer: FileMetadata, says: "The file is stored durably." },
  ({ c }) => uploadFile(c, FileUploadFields, (fields) => fields),
);

fileRoutes.add(
  "GET /v1/files",
  "List uploaded files, or a session's inputs and outputs",
  { id: "listFiles", scopes: BROWSE, query: FileListQuery, answer: FileList },
  async ({ store, env, query }) => {
    const { data, next_page } = await listFiles(libraryOf(store, env), query);
    const ends = { first_id: data[0]?.id ?? null, last_id: data.at(-1)?.id ?? null };
    return { data, next_page, has_more: next_page !== null, ...ends };
  },
);

fileRoutes.add(
  "GET /v1/files/{id}",
  "Get a file's metadata",
  { id: "getFile", scopes: BROWSE, answer: FileMetadata },
  ({ store, env, params }) => libraryOf(store, env).find(params.id),
);

fileRoutes.add(
  "GET /v1/files/{id}/content",
  "Download a file",
  {
    id: "downloadFile",
    scopes: BROWSE,
    responses: { 200: { description: "Its bytes.", content: { "*/*": { schema: BINARY } } } },
  },
  ({ c, params }) => downloadFile(c, params.id),
);

fileRoutes.add(
  "DELETE /v1/files/{id}",
  "Delete a file",
  { id: "deleteFile", scopes: ADMIN, answer: DeletedFile },
  async ({ store, env, params: { id } }) => {
    await deleteFile(store, env, id);
    return { type: "file_deleted", id };
  },
);
