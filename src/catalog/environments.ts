import type { RequestIdentity } from "../core/ports/receipts.ts";
import type { Environment, EnvironmentCreate, EnvironmentUpdate } from "../protocol/environments.ts";
import { newId } from "../protocol/ids.ts";
import { select } from "./d1.ts";
import { defineEnvironment, reviseEnvironment } from "./environment-definition.ts";
import { once } from "./once.ts";
import { insertResource, loadResource, notFound, replaceResource } from "./resources.ts";

export function createEnvironment(
  db: D1Database,
  params: EnvironmentCreate,
  request: RequestIdentity,
): Promise<Environment> {
  return once(db, request, async () => {
    const environment = defineEnvironment(newId("env"), params, new Date().toISOString());
    return { outcome: environment, statements: [insertResource(environment)] };
  });
}

export function updateEnvironment(
  db: D1Database,
  id: string,
  params: EnvironmentUpdate,
  request: RequestIdentity,
): Promise<Environment> {
  return once(db, request, async () => {
    const { resource, revision } = await loadResource(db, "environment", id);
    const environment = reviseEnvironment(resource, params, new Date().toISOString());
    return { outcome: environment, statements: [replaceResource(environment, revision)] };
  });
}

export async function getEnvironment(db: D1Database, id: string): Promise<Environment> {
  return (await loadResource(db, "environment", id)).resource;
}

/** Sessions keep their own copy of an environment's settings, so they are not affected. */
export async function deleteEnvironment(db: D1Database, id: string): Promise<void> {
  const deleted = await select(db, "DELETE FROM environments WHERE id = ? RETURNING id", id);
  if (deleted.length === 0) throw notFound("environment", id);
}
