import type { EnvironmentFile } from "openai/resources/beta/agents/environments/files";
import { RequestError } from "../../../core/errors.ts";
import { LIMITS } from "../../../limits.ts";
import type { Services } from "../../../runtime/parts.ts";
import { comparePaths, fromText, pageAfter, pathOfPage } from "../../../sandbox/workspace/paths.ts";
import { environmentId } from "../ids.ts";

export interface FileQuery {
  path: string;
  limit: number;
  page?: string | undefined;
}

/** The files of the newest checkpoint, in path order. */
export async function listFiles(
  { log, workspace }: Services,
  { path, limit, page }: FileQuery,
): Promise<{ data: EnvironmentFile[]; has_more: boolean; next: string | null }> {
  const environment_id = environmentId(log.state.config.id);
  const data: EnvironmentFile[] = [];
  let last = page === undefined ? "" : pathOfPage(page);
  let seen = 0;
  for await (const file of workspace.files(log.state.workspace.layers, path)) {
    if (++seen > LIMITS.outputFiles)
      throw new RequestError(
        "invalid",
        `query parameter path: holds over ${LIMITS.outputFiles} files. Name a folder in it.`,
      );
    if (comparePaths(fromText(file.path), last) <= 0) continue;
    if (data.length === limit) return { data, has_more: true, next: pageAfter(last) };
    data.push({
      object: "agent.environment.file",
      environment_id,
      path: file.path.toWellFormed(),
      size_bytes: file.size,
    });
    last = fromText(file.path);
  }
  return { data, has_more: false, next: null };
}
