// The SDKs hold a request several times over until its answer comes. So they get a short stand-in for each file, and the
// file's own bytes take its place on the way out.

import { Buffer } from "node:buffer";
import { filesOf } from "../core/context/content.ts";
import type { FileAccess, LoggedFile, ModelRequest } from "../core/ports/model.ts";

/** An input, its JSON and that as bytes. */
const COPIES_IN_BINDING = 3;

/** It never leaves the isolate, so no text in a history can pass for a stand-in. */
let mark: string | undefined;

function secretMark(): string {
  return (mark ??= crypto.randomUUID().replaceAll("-", ""));
}

function nameOf({ seq, start }: LoggedFile): string {
  return `${seq}at${start}`;
}

/** It has only characters of base64, so every SDK passes it on as it is. */
export function standIn(file: LoggedFile): string {
  return secretMark() + nameOf(file) + secretMark();
}

/** Puts the files of one request back in place of their stand-ins. */
export class RequestFiles {
  readonly #files: Map<string, LoggedFile>;
  readonly #access: FileAccess;

  constructor({ messages }: ModelRequest, access: FileAccess) {
    this.#files = new Map(messages.flatMap(filesOf).map((file) => [nameOf(file), file]));
    this.#access = access;
  }

  /** `transport`, with the files read from the log only as fast as the provider takes them. */
  wrap(transport: typeof fetch): typeof fetch {
    if (this.#files.size === 0) return transport;
    return (input, init) => {
      if (typeof init?.body !== "string") throw new Error("A request to the model has no text for its files to go in.");
      const parts = this.#split(init.body);
      const length = sizeOf(parts);
      const headers = new Headers(init.headers);
      headers.set("content-length", String(length));
      // Node takes the length from the header and needs `duplex`. workerd takes it from the stream.
      const streamed = { ...init, headers, body: streamOf(this.#pieces(parts), length), duplex: "half" };
      return transport(input, streamed);
    };
  }

  /** For a binding that takes no stream. The files are in memory, and count against the quota, until `send` ends. */
  async inline<T>(input: unknown, signal: AbortSignal, send: (whole: unknown) => Promise<T>): Promise<T> {
    if (this.#files.size === 0) return send(input);
    const parts = this.#split(JSON.stringify(input));
    using lease = this.#access.lease();
    await lease.take(COPIES_IN_BINDING * sizeOf(parts), signal);
    return await send(JSON.parse(Buffer.concat([...this.#pieces(parts)]).toString()));
  }

  #split(json: string): (string | LoggedFile)[] {
    return json.split(secretMark()).map((part, index) => {
      const found = index % 2 === 0 ? part : this.#files.get(part);
      if (found === undefined) throw new Error("A request to the model names a file that is not in its history.");
      return found;
    });
  }

  *#pieces(parts: (string | LoggedFile)[]): Generator<Uint8Array, void> {
    for (const part of parts) {
      if (typeof part === "string") yield new TextEncoder().encode(part);
      else yield* this.#access.read(part);
    }
  }
}

function sizeOf(parts: (string | LoggedFile)[]): number {
  return parts.reduce((sum, part) => sum + (typeof part === "string" ? Buffer.byteLength(part) : part.bytes), 0);
}

function streamOf(pieces: Iterator<Uint8Array, void>, expectedLength: number): ReadableStream<Uint8Array> {
  const source: UnderlyingSource<Uint8Array> = {
    expectedLength,
    pull(controller) {
      const { done, value } = pieces.next();
      if (done) controller.close();
      else controller.enqueue(value);
    },
  };
  return new ReadableStream(source, { highWaterMark: 0 });
}
