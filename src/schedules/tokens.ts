// A deployment's repository tokens are kept as a session's are, and so move to a new vault key with them.

import type { Statement } from "../catalog/d1.ts";
import { tokenIn } from "../catalog/plan-repositories.ts";
import type { Deployment } from "../protocol/deployments.ts";
import type { ResourceParams } from "../protocol/resources.ts";
import { insertToken, RepositoryTokens } from "../vaults/repository-tokens.ts";
import type { SchedulePorts } from "./ports.ts";

/** It holds the URL, so a run that starts during an update cannot send one repository's token to another. */
function nameOf(id: string, index: number, url: string): string {
  return `${id} resources[${index}] ${url}`;
}

/** Replaces all of a deployment's tokens with those in `resources`. */
export function replaceTokens({ keyring }: SchedulePorts, id: string, resources: ResourceParams[]): Statement[] {
  const inserts = resources.flatMap((resource, index) => {
    const token = tokenIn(resource);
    if (resource.type !== "github_repository" || token === null) return [];
    return [insertToken(keyring(), "REPLACE", id, nameOf(id, index, resource.url), token)];
  });
  return [["DELETE FROM repository_tokens WHERE session_id = ?", id], ...inserts];
}

/** The deployment's resources as they were given. */
export function withTokens(ports: SchedulePorts, { id, resources }: Deployment): Promise<ResourceParams[]> {
  const tokens = new RepositoryTokens(ports.sources.db, ports.keyring);
  return Promise.all(
    resources.map(async (resource, index) =>
      resource.type === "github_repository"
        ? { ...resource, authorization_token: await tokens.read(id, nameOf(id, index, resource.url)) }
        : resource,
    ),
  );
}
