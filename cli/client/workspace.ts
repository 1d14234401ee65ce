import type { FileHandle } from "node:fs/promises";
import { withStallTimeout } from "../../src/client/retry.ts";
import { LIMITS } from "../../src/limits.ts";
import type { FileQuery, WorkspaceListing } from "../../src/sandbox/workspace/schemas.ts";
import { type Api, route } from "./api.ts";

/** The files of a full workspace, and as much again for their headers. */
const DOWNLOAD_BYTES = 2 * LIMITS.workspaceBytes;

/** One of Belay's own routes, for which the SDK has no method. */
export function sessionRoute(sessionId: string, name: string): string {
  return route`/v1/belay/sessions/${sessionId}/` + name;
}

/** Takes a path as the agent sees it, or relative to /workspace. */
export function relativePath(path: string): string {
  const relative = path.replace(/^\/workspace(\/+|$)/, "");
  const names = relative.split("/").filter((name) => name !== "" && name !== ".");
  // A URL resolves ".." by itself, which would ask for some other route.
  if (relative.startsWith("/") || names.includes("..")) throw new Error(`${path} is not a path inside /workspace.`);
  return names.join("/");
}

export function workspaceRoute(sessionId: string, path: string): string {
  return sessionRoute(sessionId, `workspace/${relativePath(path).split("/").map(encodeURIComponent).join("/")}`);
}

export async function putArchive(api: Api, sessionId: string, body: Uint8Array): Promise<void> {
  const request = { body, headers: { "content-type": "application/x-tar" }, timeout: LIMITS.cliUploadMs };
  await api.call(() => api.sdk.put(workspaceRoute(sessionId, ""), { ...request, query: { format: "tar" } }));
}

/** Resolves to a page of a folder's listing. A file or a tar replaces what `file`, open for appending, holds. */
export function download(
  api: Api,
  sessionId: string,
  { path, ...query }: FileQuery,
  file: FileHandle,
): Promise<WorkspaceListing | undefined> {
  return api.call(async () => {
    const response = await api.sdk.get(workspaceRoute(sessionId, path), { query }).asResponse();
    const body = withStallTimeout(response, api);
    if (response.headers.get("content-type")?.startsWith("application/json")) {
      return (await new Response(body).json()) as WorkspaceListing;
    }
    await file.truncate();
    let size = 0;
    for await (const chunk of body) {
      await file.appendFile(chunk);
      size += chunk.length;
      if (size > DOWNLOAD_BYTES) throw new Error(`The session's files are over ${DOWNLOAD_BYTES} bytes.`);
    }
    return undefined;
  });
}
