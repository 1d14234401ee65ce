import type { FileHandle } from "node:fs/promises";
import { LIMITS } from "../../src/limits.ts";
import type { Api } from "./api.ts";
import { guarded } from "./retry.ts";

/** The files of a full workspace, and as much again for their headers. */
const ARCHIVE_BYTES = 2 * LIMITS.workspaceBytes;

function routeOf(sessionId: string): string {
  return `/v1/belay/sessions/${encodeURIComponent(sessionId)}/workspace/?format=tar`;
}

export async function putArchive(api: Api, sessionId: string, body: Uint8Array): Promise<void> {
  const request = { body, headers: { "content-type": "application/x-tar" }, timeout: LIMITS.cliUploadMs };
  await api.call(() => api.sdk.put(routeOf(sessionId), request));
}

/** Replaces what `file`, open for appending, holds with a tar of the session's /workspace. */
export function fetchArchive(api: Api, sessionId: string, file: FileHandle): Promise<void> {
  return api.call(async () => {
    const response = await api.sdk.get(routeOf(sessionId)).asResponse();
    await file.truncate();
    let size = 0;
    for await (const chunk of guarded(response, api.silenceMs)) {
      await file.appendFile(chunk);
      size += chunk.length;
      if (size > ARCHIVE_BYTES) throw new Error(`The session's files are over ${ARCHIVE_BYTES} bytes.`);
    }
  });
}
