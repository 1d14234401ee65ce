import type { FileDeleted, FileObject } from "openai/resources/files";
import { z } from "zod";
import { libraryOf } from "../../../features/files/library.ts";
import { type FileMetadata, FileUploadFields } from "../../../features/files/schemas.ts";
import { ADMIN, BROWSE, RUN } from "../../../features/keys/access.ts";
import { deleteFile, downloadFile, uploadFile } from "../../http/files.ts";
import { BINARY } from "../../http/router.ts";
import { seconds } from "../ids.ts";
import { page, PageQuery, storedPage } from "../paging.ts";
import { only } from "../schemas/fields.ts";
import { openAiGroup } from "./route.ts";

export const files = openAiGroup();

/** A file has no purpose of its own, so all are shown with this one. */
const PURPOSE = "user_data";

const Fields = z.strictObject({
  purpose: only([PURPOSE, "assistants", "vision"], "a file is for an agent's environment"),
  "expires_after[anchor]": z.literal("created_at").optional(),
  "expires_after[seconds]": FileUploadFields.shape.expires_in_seconds,
});

function view({ id, filename, size_bytes, created_at, expires_at }: FileMetadata): FileObject {
  const times = { created_at: seconds(created_at), ...(expires_at !== null && { expires_at: seconds(expires_at) }) };
  return { object: "file", id, filename, bytes: size_bytes, purpose: PURPOSE, status: "processed", ...times };
}

files.add(
  "POST /files",
  "Upload a file",
  {
    id: "openAiUploadFile",
    scopes: RUN,
    upload: { "multipart/form-data": { schema: Fields.extend({ file: BINARY }) } },
  },
  async ({ c }) =>
    view(await uploadFile(c, Fields, (fields) => ({ expires_in_seconds: fields["expires_after[seconds]"] }))),
);

files.add(
  "GET /files",
  "List uploaded files",
  { id: "openAiListFiles", scopes: BROWSE, query: PageQuery.extend({ purpose: z.string().default(PURPOSE) }) },
  async ({ store, query }) =>
    query.purpose === PURPOSE ? storedPage(store, { table: "files", decode: view }, query) : page([], false),
);

files.add(
  "GET /files/{id}",
  "Get a file's metadata",
  { id: "openAiGetFile", scopes: BROWSE },
  async ({ store, env, params }) => view(await libraryOf(store, env).find(params.id)),
);

files.add("GET /files/{id}/content", "Download a file", { id: "openAiDownloadFile", scopes: BROWSE }, ({ c, params }) =>
  downloadFile(c, params.id),
);

files.add(
  "DELETE /files/{id}",
  "Delete a file",
  { id: "openAiDeleteFile", scopes: ADMIN },
  async ({ store, env, params: { id } }): Promise<FileDeleted> => {
    await deleteFile(store, env, id);
    return { object: "file", id, deleted: true };
  },
);
