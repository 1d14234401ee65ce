import type { RunPorts } from "../../../features/runs/object.ts";
import { insertToken, RepositoryTokens } from "../../../features/vaults/repository-tokens.ts";
import type { Statement } from "../../../store/store.ts";
import { tokenIn } from "../../planning/resources.ts";
import type { ResourceParams } from "../../planning/schemas.ts";
import type { Deployment } from "../schemas/deployments.ts";

/** A deployment or a trigger. Its tokens are stored as a session's are, and so move to a new vault key with them. */
type Owner = Pick<Deployment, "id" | "resources">;

/** The name includes the URL, so a run that starts during an update cannot send one repository's token to another. */
function nameOf(id: string, index: number, url: string): string {
  return `${id} resources[${index}] ${url}`;
}

/** Replaces all of a deployment's tokens with those in `resources`. */
export function replaceTokens({ keyring }: RunPorts, id: string, resources: ResourceParams[]): Statement[] {
  const inserts = resources.flatMap((resource, index) => {
    const token = tokenIn(resource);
    if (resource.type !== "github_repository" || token === null) return [];
    return [insertToken(keyring(), "REPLACE", id, nameOf(id, index, resource.url), token)];
  });
  return [["DELETE FROM repository_tokens WHERE namespace = $namespace AND session_id = ?", id], ...inserts];
}

/** The deployment's resources as they were given. */
export function withTokens(ports: RunPorts, { id, resources }: Owner): Promise<ResourceParams[]> {
  const tokens = new RepositoryTokens(ports.store, ports.keyring);
  return Promise.all(
    resources.map(async (resource, index) =>
      resource.type === "github_repository"
        ? { ...resource, authorization_token: await tokens.read(id, nameOf(id, index, resource.url)) }
        : resource,
    ),
  );
}

/** `resources`, in which a repository that says nothing of its token has the one that `current` has for its URL. */
export async function withKeptTokens(
  ports: RunPorts,
  current: Owner,
  resources: ResourceParams[],
): Promise<ResourceParams[]> {
  const tokens = new RepositoryTokens(ports.store, ports.keyring);
  return Promise.all(
    resources.map(async (resource) => {
      if (resource.type !== "github_repository" || resource.authorization_token !== undefined) return resource;
      const index = current.resources.findIndex((old) => "url" in old && old.url === resource.url);
      return {
        ...resource,
        authorization_token: await tokens.read(current.id, nameOf(current.id, index, resource.url)),
      };
    }),
  );
}
