// Uploads and downloads of the library's files, for any protocol.

import { waitUntil } from "cloudflare:workers";
import type { z } from "zod";
import { RequestError } from "../../core/errors.ts";
import type { Env } from "../../env.ts";
import { libraryOf } from "../../features/files/library.ts";
import { boundaryOf, type FormPart, readForm, shortText } from "../../features/files/multipart.ts";
import type { FileMetadata, FileUploadFields } from "../../features/files/schemas.ts";
import { type PendingUpload, Uploads } from "../../features/files/uploads.ts";
import { LIMITS } from "../../limits.ts";
import { ByteReader, toStream } from "../../sandbox/workspace/bytes.ts";
import { asAttachment } from "../../sandbox/workspace/files/read.ts";
import { tooLarge } from "../../sandbox/workspace/files/upload-plan.ts";
import { receive } from "../../sandbox/workspace/files/upload.ts";
import { inLargePieces } from "../../sandbox/workspace/large-pieces.ts";
import { sweep } from "../../store/pending-deletes.ts";
import type { Store } from "../../store/store.ts";
import { withinUploadTime } from "../../util/upload-time.ts";
import { bodyStream, identify } from "./posts.ts";
import { type ApiContext, INERT_HEADERS } from "./router.ts";
import { parseOrRefuse, quoted } from "./validation.ts";

/** Runs in the background. Whatever this sweep misses, the next one deletes. */
function sweepSoon(store: Store): void {
  waitUntil(sweep(store));
}

async function takeForm<Form extends z.ZodObject>(
  uploads: Uploads,
  parts: AsyncIterable<FormPart>,
  form: Form,
): Promise<[PendingUpload, z.output<Form>]> {
  const seen = new Set<string>();
  let pending: PendingUpload | undefined;
  let fields = parseOrRefuse(form, {});
  for await (const part of parts) {
    if (seen.has(part.name)) throw new RequestError("invalid", `The form has the field ${quoted(part.name)} twice.`);
    seen.add(part.name);
    if (part.name === "file") pending = await uploads.write(part);
    else if (!Object.hasOwn(form.shape, part.name)) {
      throw new RequestError("invalid", `The form has the unknown field ${quoted(part.name)}.`);
    } else fields = { ...fields, ...parseOrRefuse(form, { [part.name]: await shortText(part.content) }) };
  }
  if (!pending) throw new RequestError("invalid", "file: is required");
  return [pending, fields];
}

/** Stores the `file` of the request's form. `form` has its other fields, which are all optional. */
export async function uploadFile<Form extends z.ZodObject>(
  c: ApiContext,
  form: Form,
  decode: (fields: z.output<Form>) => FileUploadFields,
): Promise<FileMetadata> {
  const boundary = boundaryOf(c.req.header("content-type"));
  if (Number(c.req.header("content-length")) > LIMITS.uploadBytes) throw tooLarge(LIMITS.uploadBytes, "bytes");
  const uploads = new Uploads(c.var.store);
  sweepSoon(c.var.store);
  const [pending, fields] = await withinUploadTime(toStream(inLargePieces(bodyStream(c))), (timed) =>
    takeForm(uploads, readForm(new ByteReader(receive(timed, undefined)), boundary), form),
  );
  // Each retry has a new multipart boundary, so the request is identified by its fields and the file's hash.
  return uploads.commit(pending, decode(fields), identify(c, JSON.stringify([{ ...pending, id: null }, fields])));
}

export async function downloadFile(c: ApiContext, id: string): Promise<Response> {
  const library = libraryOf(c.var.store, c.env);
  const file = await library.findReadable(id);
  const reader = new ByteReader(library.read(file));
  // Reading the first chunk now turns most failures into an error response. The fixed length exposes any later one.
  await reader.atEnd();
  const headers = { "content-type": file.mime_type, "content-disposition": asAttachment(file.filename) };
  const body = toStream(reader).pipeThrough(new FixedLengthStream(file.size_bytes));
  return new Response(body, { headers: { ...headers, ...INERT_HEADERS } });
}

export async function deleteFile(store: Store, env: Env, id: string): Promise<void> {
  await libraryOf(store, env).remove(id);
  sweepSoon(store);
}
