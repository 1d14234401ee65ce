import { namingMissing } from "../../core/errors.ts";
import { newId } from "../../core/ids.ts";
import type { FileMetadata, FileResource } from "../../features/files/schemas.ts";
import { attachStore } from "../../features/memory/attach.ts";
import { UPLOADS_FOLDER } from "../../sandbox/workspace/roots.ts";
import type { Store } from "../../store/store.ts";
import { mountPath, refuseClash } from "./mount-paths.ts";
import { planRepository } from "./repositories.ts";
import type { FileResourceParams, ResourceParams, SessionResource } from "./schemas.ts";

/** Where the files and stores that resources name are looked up. */
export interface ResourceSources {
  store: Store;
  files: { findReadable(id: string): Promise<FileMetadata> };
}

/** `prefix` goes before a field's name in a refusal. */
export async function planFile(
  { files }: Pick<ResourceSources, "files">,
  { file_id, mount_path }: FileResourceParams,
  prefix: string,
): Promise<FileResource> {
  await files.findReadable(file_id).catch(namingMissing(`${prefix}file_id`));
  const now = new Date().toISOString();
  return {
    type: "file",
    id: newId("sesrsc"),
    created_at: now,
    updated_at: now,
    file_id,
    mount_path: mountPath(mount_path ?? file_id, UPLOADS_FOLDER, `${prefix}mount_path`),
  };
}

/** Checks what a new session's resources name, and settles where each goes. */
export async function planResources(sources: ResourceSources, asked: ResourceParams[]): Promise<SessionResource[]> {
  const planned: SessionResource[] = [];

  async function plan(params: ResourceParams, field: string): Promise<SessionResource> {
    switch (params.type) {
      case "file":
        return planFile(sources, params, `${field}.`);
      case "memory_store":
        return attachStore(sources.store, params, planned, field);
      case "github_repository":
        return planRepository(params, field);
    }
  }

  for (const [index, params] of asked.entries()) {
    const resource = await plan(params, `resources[${index}]`);
    refuseClash(planned, resource, `resources[${index}].mount_path`);
    planned.push(resource);
  }
  return planned;
}

export function tokenIn(params: ResourceParams | undefined): string | null {
  return (params?.type === "github_repository" && params.authorization_token) || null;
}

/** The tokens in the request, keyed by the id of the planned resource at the same index. */
export function repositoryTokensOf(
  asked: readonly ResourceParams[],
  planned: readonly SessionResource[],
): Record<string, string> {
  const pairs = planned.flatMap((resource, index): [string, string][] => {
    const token = tokenIn(asked[index]);
    return resource.type === "github_repository" && token !== null ? [[resource.id, token]] : [];
  });
  return Object.fromEntries(pairs);
}
