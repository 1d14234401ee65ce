// These change the list alone. The files follow at the start of the next turn.

import { LIMITS } from "../../limits.ts";
import { ApiError } from "../../protocol/errors.ts";
import { refuseClash } from "../../protocol/mount-paths.ts";
import { type FileResource, idOfResource, type SessionResource } from "../../protocol/resources.ts";
import type { Log } from "../log/log.ts";
import { refuseIfArchived } from "./manage-session.ts";

export function findResource(resources: readonly SessionResource[], id: string): SessionResource {
  const found = resources.find((resource) => idOfResource(resource) === id);
  if (!found) throw new ApiError(404, `The session has no resource with the id ${JSON.stringify(id)}.`);
  return found;
}

/** Returns the seq of its entry. */
export function addResource(log: Log, resource: FileResource): number[] {
  refuseIfArchived(log.state);
  const { resources } = log.state.config;
  if (resources.length >= LIMITS.sessionResources) {
    throw new ApiError(400, `A session may have at most ${LIMITS.sessionResources} resources. Delete one first.`);
  }
  refuseClash(resources, resource, "mount_path");
  log.append([{ type: "session.updated", changes: { resources: [...resources, resource] } }]);
  return [log.state.seq];
}

export function removeResource(log: Log, id: string): void {
  refuseIfArchived(log.state);
  const { resources } = log.state.config;
  const removed = findResource(resources, id);
  log.append([{ type: "session.updated", changes: { resources: resources.filter((other) => other !== removed) } }]);
}
