import { newId } from "../protocol/ids.ts";
import { mountPath } from "../protocol/mount-paths.ts";
import { addressOf, type RepositoryParams, type RepositoryResource } from "../protocol/repositories.ts";
import type { ResourceParams, SessionResource } from "../protocol/resources.ts";

/** The token is no part of a plan, which is stored in plain text. */
export function planRepository({ url, checkout, mount_path }: RepositoryParams, field: string): RepositoryResource {
  const now = new Date().toISOString();
  return {
    type: "github_repository",
    id: newId("sesrsc"),
    url,
    mount_path: mountPath(mount_path ?? addressOf(url).name, "/workspace", `${field}.mount_path`),
    checkout: checkout ?? null,
    created_at: now,
    updated_at: now,
  };
}

export function tokenIn(params: ResourceParams | undefined): string | null {
  return (params?.type === "github_repository" && params.authorization_token) || null;
}

/** The tokens that were asked for, by the id of the resource that was planned in the same place. */
export function tokensOf(
  asked: readonly ResourceParams[],
  planned: readonly SessionResource[],
): Record<string, string> {
  const pairs = planned.flatMap((resource, index): [string, string][] => {
    const token = tokenIn(asked[index]);
    return resource.type === "github_repository" && token !== null ? [[resource.id, token]] : [];
  });
  return Object.fromEntries(pairs);
}
