import { isNotFound, nullIfMissing, RequestError } from "../../core/errors.ts";
import type { Env } from "../../env.ts";
import { sessionClient } from "../../runtime/rpc.ts";
import { inLargePieces } from "../../sandbox/workspace/large-pieces.ts";
import type { PageRequest } from "../../store/pages.ts";
import type { Store } from "../../store/store.ts";
import { OUTPUT_METHODS, type OutputsApi } from "./outputs-api.ts";
import { sessionOf } from "./outputs.ts";
import { type FileMetadata, type FilePage, noSuchFile } from "./schemas.ts";
import { Uploads } from "./uploads.ts";

/** Starts the cursor of a page that follows an input. The input's id comes next. No other cursor has a dot. */
const AFTER_INPUT = "input.";

export function libraryOf(store: Store, env: Env): Library {
  return new Library(new Uploads(store), (id) => sessionClient(env, id, OUTPUT_METHODS));
}

/** Programs tell a session's inputs from its outputs by `downloadable`. */
function asInput(file: FileMetadata, sessionId: string): FileMetadata {
  const scope = { type: "session", id: sessionId } as const;
  return { ...file, downloadable: false, scope, belay: { ...file.belay, path: null } };
}

/** Looks up any file by id, whether an upload or a session's output. A missing file throws `not_found`. */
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
    throw new RequestError("not_found", `The file ${id} expired at ${file.expires_at}.`, "file_expired");
  }

  async *read(file: FileMetadata): AsyncGenerator<Uint8Array> {
    const output = await this.#ask(file.id, (session) => session.readOutput(file.id));
    yield* output ? inLargePieces(output.body as ReadableStream<Uint8Array>) : this.#uploads.read(file);
  }

  remove(id: string): Promise<void> {
    return this.#ask(id, (session) => session.removeOutput(id)) ?? this.#uploads.remove(id);
  }

  /** The uploads, or with `sessionId` that session's outputs. */
  async list(sessionId: string | undefined, request: PageRequest): Promise<FilePage> {
    if (sessionId === undefined) return this.#uploads.list(request);
    return (await this.#session(sessionId).listOutputs(request).catch(nullIfMissing)) ?? { data: [], next_page: null };
  }

  /**
   * A session's mounted files and then its outputs. In that order, a program that saves each file by its name ends with
   * the agent's version.
   */
  async listWithInputs(sessionId: string, { limit, page }: PageRequest): Promise<FilePage> {
    if (page !== undefined && !page.startsWith(AFTER_INPUT)) return this.list(sessionId, { limit, page });
    const after = page?.slice(AFTER_INPUT.length) ?? "";
    const ids = await this.#session(sessionId).listInputIds().catch(nullIfMissing);
    // A session may mount its own output, which is listed once.
    const left = [...new Set(ids)].filter((id) => id > after && sessionOf(id) !== sessionId);
    const found = left.length > 0 ? await this.findAll(left) : [];
    const inputs = found.toSorted((a, b) => (a.id < b.id ? -1 : 1)).map((file) => asInput(file, sessionId));
    const data = inputs.slice(0, limit);
    const more = { data, next_page: AFTER_INPUT + (data.at(-1)?.id ?? after) };
    if (inputs.length > limit) return more;
    const outputs = await this.list(sessionId, { limit: Math.max(1, limit - data.length) });
    if (data.length === limit && outputs.data.length > 0) return more;
    return { data: [...data, ...outputs.data], next_page: outputs.next_page };
  }

  /** The cursor of the page that follows this file, among the uploads or a session's files. */
  async pageAfter(id: string, sessionId: string | undefined): Promise<string> {
    if (sessionId === undefined) return this.#uploads.pageAfter(id);
    return sessionOf(id) === sessionId ? this.#session(sessionId).pageAfterOutput(id) : AFTER_INPUT + id;
  }

  /** Leaves out those that do not exist. */
  async findAll(ids: string[]): Promise<FileMetadata[]> {
    const { data } = await this.#uploads.list({ limit: ids.length }, ids);
    for (const id of ids.filter(sessionOf)) {
      const found = await this.find(id).catch(nullIfMissing);
      if (found) data.push(found);
    }
    return data;
  }

  /** Calls the session that owns the output. Returns undefined if the id is an upload's. */
  #ask<T>(id: string, question: (session: OutputsApi) => Promise<T>): Promise<T> | undefined {
    const sessionId = sessionOf(id);
    if (sessionId === undefined) return undefined;
    return question(this.#session(sessionId)).catch((error: unknown) => {
      throw isNotFound(error) ? noSuchFile(id) : error;
    });
  }
}
