import { createHash } from "node:crypto";
import { newId } from "../../core/ids.ts";
import { LIMITS } from "../../limits.ts";
import { ByteReader, tap } from "../../sandbox/workspace/bytes.ts";
import { damaged, PART_BYTES, readObject, writeObject } from "../../sandbox/workspace/storage/bucket.ts";
import { once } from "../../store/once.ts";
import { newestFirst, pageAfterRow, type PageRequest } from "../../store/pages.ts";
import { cancelDelete, scheduleDelete } from "../../store/pending-deletes.ts";
import type { RequestIdentity } from "../../store/receipts.ts";
import { bodyColumns, type Store } from "../../store/store.ts";
import type { FormPart } from "./multipart.ts";
import { mediaTypeByName, uploadedName } from "./names.ts";
import { type FileMetadata, type FilePage, type FileUploadFields, noSuchFile } from "./schemas.ts";

/** A file that is in R2 but not yet in D1. It is scheduled for deletion until it is committed. */
export type PendingUpload = Pick<FileMetadata, "id" | "filename" | "mime_type" | "size_bytes" | "belay">;

const NEWEST_FIRST = { table: "files", sortColumn: "created_at", order: "desc" } as const;

const keyOf = (id: string): string => `files/${id}`;

/** The files that clients have uploaded: a row in D1 and an object in R2 for each. */
export class Uploads {
  readonly #store: Store;

  constructor(store: Store) {
    this.#store = store;
  }

  async write({ filename, contentType, content }: FormPart): Promise<PendingUpload> {
    const id = newId("file");
    const mediaType = mediaTypeByName(filename ?? "", contentType);
    const name = uploadedName(filename, mediaType);
    await this.#store.transact([scheduleDelete(keyOf(id), Date.now() + LIMITS.draftFileMs)]);
    const hash = createHash("sha256");
    const reader = new ByteReader(tap(content, (piece) => hash.update(piece)));
    await writeObject(this.#store.bucket, keyOf(id), await reader.readUpTo(PART_BYTES), reader);
    const belay = { sha256: hash.digest("hex"), path: null };
    return { id, filename: name, mime_type: mediaType, size_bytes: reader.position, belay };
  }

  /** A repeated request gets the earlier file, and its own pending upload is left for the sweep. */
  commit(
    pending: PendingUpload,
    { expires_in_seconds }: FileUploadFields,
    request: RequestIdentity,
  ): Promise<FileMetadata> {
    const now = Date.now();
    const expiresAt = expires_in_seconds === undefined ? null : now + expires_in_seconds * 1000;
    const file: FileMetadata = {
      type: "file",
      ...pending,
      created_at: new Date(now).toISOString(),
      expires_at: expiresAt === null ? null : new Date(expiresAt).toISOString(),
      downloadable: true,
      scope: null,
    };
    return once(this.#store, request, async () => ({
      outcome: file,
      statements: [
        ...cancelDelete(keyOf(file.id)),
        ...(expiresAt === null ? [] : [scheduleDelete(keyOf(file.id), expiresAt)]),
        [
          "INSERT INTO files (namespace, id, created_at, body_bytes, body) VALUES ($namespace, ?, ?, ?, ?)",
          file.id,
          now,
          ...bodyColumns(file),
        ],
      ],
    }));
  }

  async find(id: string): Promise<FileMetadata> {
    const sql = "SELECT format, body FROM files WHERE namespace = $namespace AND id = ?";
    const [file] = await this.#store.selectBodies<FileMetadata>(sql, id);
    if (!file) throw noSuchFile(id);
    return file;
  }

  /** Newest first. With `ids`, only those. */
  list(request: PageRequest, ids?: string[]): Promise<FilePage> {
    return newestFirst(
      this.#store,
      "files",
      request,
      ids && [["id IN (SELECT value FROM json_each(?))", JSON.stringify(ids)]],
    );
  }

  async pageAfter(id: string): Promise<string> {
    return pageAfterRow(NEWEST_FIRST, { id, rank: Date.parse((await this.find(id)).created_at) });
  }

  /** Fails with `StepFailed`, and does so before the last piece if the bytes are not those that were uploaded. */
  async *read({ id, size_bytes, belay }: FileMetadata): AsyncGenerator<Uint8Array> {
    const hash = createHash("sha256");
    let held: Uint8Array | undefined;
    for await (const piece of readObject(this.#store.bucket, keyOf(id), 0, size_bytes)) {
      if (held) yield held;
      hash.update((held = piece));
    }
    if (hash.digest("hex") !== belay.sha256) throw damaged(keyOf(id), "its SHA-256 does not match");
    if (held) yield held;
  }

  async remove(id: string): Promise<void> {
    await this.find(id);
    await this.#store.transact([
      ["DELETE FROM files WHERE namespace = $namespace AND id = ?", id],
      scheduleDelete(keyOf(id), 0),
    ]);
  }
}
