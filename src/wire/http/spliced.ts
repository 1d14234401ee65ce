import type { SplicedJson } from "../../core/log/files.ts";
import { LIMITS } from "../../limits.ts";
import type { RUNTIME_METHODS } from "../../runtime/methods.ts";
import type { ClientOf } from "../../runtime/rpc.ts";
import type { ApiContext } from "./router.ts";

type FileReader = Pick<ClientOf<typeof RUNTIME_METHODS>, "readLoggedFile">;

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

export function splicedAnswer(c: ApiContext, json: SplicedJson, session: FileReader): Response {
  const pieces = piecesOf(json, session);
  const source: UnderlyingSource<Uint8Array> = {
    async pull(stream) {
      const { done, value } = await pieces.next();
      if (done) stream.close();
      else stream.enqueue(new TextEncoder().encode(value));
    },
  };
  const body = new ReadableStream(source, { highWaterMark: 0 });
  return c.newResponse(body, 200, { "content-type": "application/json" });
}
