import type { SplicedJson } from "../core/log/spliced-json.ts";
import type { SessionApi } from "../core/ports/session.ts";
import { LIMITS } from "../limits.ts";

type FileReader = Pick<SessionApi, "readLoggedFile">;

/** The whole text. Each piece of a file is asked of the session's object only when the one before has been taken. */
export async function* piecesOf(json: SplicedJson, session: FileReader): AsyncGenerator<string, void> {
  for (const part of json) {
    if (typeof part === "string") {
      yield part;
      continue;
    }
    for (let at = 0; at < part.bytes; at += LIMITS.filePieceBytes) {
      const bytes = Math.min(LIMITS.filePieceBytes, part.bytes - at);
      yield await session.readLoggedFile({ seq: part.seq, start: part.start + at, bytes });
    }
  }
}

export function splicedBody(json: SplicedJson, session: FileReader): ReadableStream<Uint8Array> {
  const pieces = piecesOf(json, session);
  const source: UnderlyingSource<Uint8Array> = {
    async pull(stream) {
      const { done, value } = await pieces.next();
      if (done) stream.close();
      else stream.enqueue(new TextEncoder().encode(value));
    },
  };
  return new ReadableStream(source, { highWaterMark: 0 });
}
