import { attachStore } from "../memory/attach.ts";
import { ApiError, isNotFound } from "../protocol/errors.ts";
import type { FileMetadata } from "../protocol/files.ts";
import { newId } from "../protocol/ids.ts";
import { mountPath, refuseClash } from "../protocol/mount-paths.ts";
import {
  type FileResource,
  type FileResourceParams,
  type ResourceParams,
  type SessionResource,
  UPLOADS_FOLDER,
} from "../protocol/resources.ts";
import { planRepository } from "./plan-repositories.ts";

/** Where what a resource names is looked up. */
export interface ResourceSources {
  db: D1Database;
  files: { findReadable(id: string): Promise<FileMetadata> };
}

/** `prefix` goes before a field's name in a refusal. */
export async function planFile(
  { files }: Pick<ResourceSources, "files">,
  { file_id, mount_path }: FileResourceParams,
  prefix: string,
): Promise<FileResource> {
  await files.findReadable(file_id).catch((error: unknown) => {
    throw isNotFound(error) ? new ApiError(404, `${prefix}file_id: ${error.message}`) : error;
  });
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
        return attachStore(sources.db, params, planned, field);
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
