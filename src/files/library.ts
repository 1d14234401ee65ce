import type { PageRequest } from "../catalog/pages.ts";
import type { OutputsApi } from "../core/ports/outputs.ts";
import { CodedError } from "../protocol/coded-error.ts";
import { isNotFound } from "../protocol/errors.ts";
import { type FileMetadata, type FilePage, noSuchFile } from "../protocol/files.ts";
import { inLargePieces } from "../workspace/large-pieces.ts";
import { sessionOf } from "./outputs.ts";
import type { Uploads } from "./uploads.ts";

async function unlessMissing<T>(work: Promise<T>, otherwise: () => T): Promise<T> {
  try {
    return await work;
  } catch (error) {
    if (isNotFound(error)) return otherwise();
    throw error;
  }
}

/** Every file that has an id: uploads, and the outputs of sessions. One that is not there is an `ApiError` with 404. */
export class Library {
  readonly #uploads: Uploads;
  readonly #session: (id: string) => OutputsApi;

  constructor(uploads: Uploads, session: (id: string) => OutputsApi) {
    this.#uploads = uploads;
    this.#session = session;
  }

  find(id: string): Promise<FileMetadata> {
    return this.#ask(id, (session) => session.findOutput(id)) ?? this.#uploads.find(id);
  }

  /** As `find`, for a file whose bytes are needed. */
  async findReadable(id: string): Promise<FileMetadata> {
    const file = await this.find(id);
    if (file.expires_at === null || Date.parse(file.expires_at) > Date.now()) return file;
    throw new CodedError(404, "file_expired", `The file ${id} expired at ${file.expires_at}.`);
  }

  async *read(file: FileMetadata): AsyncGenerator<Uint8Array> {
    const output = await this.#ask(file.id, (session) => session.readOutput(file.id));
    yield* output ? inLargePieces(output.body as ReadableStream<Uint8Array>) : this.#uploads.read(file);
  }

  remove(id: string): Promise<void> {
    return this.#ask(id, (session) => session.removeOutput(id)) ?? this.#uploads.remove(id);
  }

  /** The uploads, or with `sessionId` that session's outputs. */
  list(sessionId: string | undefined, request: PageRequest): Promise<FilePage> {
    if (sessionId === undefined) return this.#uploads.list(request);
    return unlessMissing(this.#session(sessionId).listOutputs(request), () => ({ data: [], next_page: null }));
  }

  /** Leaves out those that do not exist. */
  async findAll(ids: string[]): Promise<FileMetadata[]> {
    const { data } = await this.#uploads.list({ limit: ids.length }, ids);
    for (const id of ids.filter(sessionOf)) {
      const found = await unlessMissing<FileMetadata | null>(this.find(id), () => null);
      if (found) data.push(found);
    }
    return data;
  }

  /** Returns nothing unless the id is an output's. */
  #ask<T>(id: string, question: (session: OutputsApi) => Promise<T>): Promise<T> | undefined {
    const sessionId = sessionOf(id);
    if (sessionId === undefined) return undefined;
    return unlessMissing(question(this.#session(sessionId)), () => {
      throw noSuchFile(id);
    });
  }
}
