// The SDKs keep several copies of a request in memory until it is answered, so they get only a placeholder for each
// file.

import { Buffer } from "node:buffer";
import { filesOf } from "../core/context/content.ts";
import { splicedBytes, type SplicedJson, splitAtFiles } from "../core/log/files.ts";
import type { FileAccess, ModelRequest } from "../core/ports/model.ts";

/** The binding holds the input, its JSON text and that text's bytes. */
const COPIES_IN_BINDING = 3;

/** Puts the files of one request back in place of their stand-ins. */
export class RequestFiles {
  readonly #hasFiles: boolean;
  readonly #access: FileAccess;

  constructor({ messages }: ModelRequest, access: FileAccess) {
    this.#hasFiles = messages.some((message) => filesOf(message).length > 0);
    this.#access = access;
  }

  /** `transport`, with the files read from the log only as fast as the provider takes them. */
  wrap(transport: typeof fetch): typeof fetch {
    if (!this.#hasFiles) return transport;
    return (input, init) => {
      if (typeof init?.body !== "string") throw new Error("A request to the model has no text for its files to go in.");
      const parts = splitAtFiles(init.body);
      const length = splicedBytes(parts);
      const headers = new Headers(init.headers);
      headers.set("content-length", String(length));
      // Node takes the length from the header and needs `duplex`. workerd takes it from the stream.
      const streamed = { ...init, headers, body: streamOf(this.#pieces(parts), length), duplex: "half" };
      return transport(input, streamed);
    };
  }

  /** For a binding that takes no stream. The files are in memory, and count against the quota, until `send` ends. */
  async inline<T>(input: unknown, signal: AbortSignal, send: (whole: unknown) => Promise<T>): Promise<T> {
    if (!this.#hasFiles) return send(input);
    const parts = splitAtFiles(JSON.stringify(input));
    using lease = this.#access.lease();
    await lease.take(COPIES_IN_BINDING * splicedBytes(parts), signal);
    return await send(JSON.parse(Buffer.concat([...this.#pieces(parts)]).toString()));
  }

  *#pieces(parts: SplicedJson): Generator<Uint8Array, void> {
    for (const part of parts) {
      if (typeof part === "string") yield new TextEncoder().encode(part);
      else yield* this.#access.read(part);
    }
  }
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
