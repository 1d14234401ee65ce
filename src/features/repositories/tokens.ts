// The tokens of one session's repositories. They are in D1, and each is known to redaction before it is used.

import type { Actor, SessionSpec } from "../../core/config.ts";
import { isRefusal } from "../../core/errors.ts";
import { timestamp } from "../../core/json.ts";
import type { SecretsAsked, SecretsLent } from "../../core/ports/secrets.ts";
import { LIMITS } from "../../limits.ts";
import type { Platform, Preparation, Services } from "../../runtime/parts.ts";
import { within } from "../../util/deadline.ts";
import { namesApp } from "../github/tokens.ts";
import { vaultsOf } from "../vaults/access.ts";
import { secretsOf } from "../vaults/session-secrets.ts";
import { appToken, requireApps } from "./app-tokens.ts";
import { addressOf, repositoriesIn, type RepositoryResource } from "./schemas.ts";
import { authorizationFor, serviceAt } from "./scope.ts";

function readToken(platform: Platform, resourceId: string): Promise<string | null> {
  const deadline = { what: "Reading a repository's token", ms: LIMITS.vaultReadMs };
  return within(deadline, () => vaultsOf(platform).repositories.read(platform.id, resourceId));
}

/** The name of a GitHub App is no secret. */
function learnToken(platform: Platform, resourceId: string, token: string | null): void {
  if (token !== null && !namesApp(token)) secretsOf(platform).learnToken(resourceId, token);
}

/** Stores the tokens before the session commits, since its clones may start at once. A fork gets its parent's. */
export async function storeTokens(
  { platform }: Services,
  { resources, origin, keyId }: SessionSpec,
  tokens: Record<string, string>,
): Promise<Preparation> {
  const ids = repositoriesIn(resources).map(({ id }) => id);
  if (ids.length === 0) return {};
  const given = repositoriesIn(resources).map(({ id, url }) => ({ url, authorization_token: tokens[id] }));
  await requireApps(platform.store, keyId, given);
  await vaultsOf(platform).repositories.add(
    platform.id,
    tokens,
    origin?.withoutSecrets ? undefined : origin?.sessionId,
  );
  const stored = await Promise.all(ids.map(async (id) => [id, await readToken(platform, id)] as const));
  return {
    commit: () => stored.forEach(([id, token]) => learnToken(platform, id, token)),
    abandon: () => vaultsOf(platform).repositories.erase(platform.id),
  };
}

export async function replaceToken(
  { log, platform }: Services,
  { id, url }: RepositoryResource,
  token: string,
  actor: Actor,
): Promise<void> {
  for (const keyId of [actor.id, log.state.config.keyId])
    await requireApps(platform.store, keyId, [{ url, authorization_token: token }]);
  learnToken(platform, id, token);
  await vaultsOf(platform).repositories.replace(platform.id, id, token);
}

/** Shows the change of token in the log, which gives a clone that failed another try. */
export function markReplaced({ log, clock }: Services, replaced: RepositoryResource): void {
  const updated_at = timestamp(Math.max(clock.now(), Date.parse(replaced.updated_at) + 1));
  const resources = log.state.config.resources.map((other) =>
    other === replaced ? { ...replaced, updated_at } : other,
  );
  log.append([{ type: "session.updated", changes: { resources } }]);
}

/** Does nothing for another kind of resource. */
export async function eraseToken({ log, platform }: Services, resourceId: string): Promise<void> {
  const isRepository = repositoriesIn(log.state.config.resources).some(({ id }) => id === resourceId);
  if (isRepository) await vaultsOf(platform).repositories.erase(platform.id, resourceId);
}

/** Adds the token of the repository that a request belongs to. A request that names a credential keeps that instead. */
export async function lendToken(
  { log, platform }: Services,
  lent: SecretsLent,
  asked: SecretsAsked,
): Promise<SecretsLent> {
  if (lent.refusal !== null || lent.header.length > 0) return lent;
  for (const { id, url } of repositoriesIn(log.state.config.resources)) {
    const service = serviceAt(addressOf(url), new URL(asked.url));
    let token = service && (await readToken(platform, id));
    if (!service || !token) continue;
    learnToken(platform, id, token);
    try {
      if (namesApp(token)) token = await appToken(platform, log.state.config.keyId, url, token);
    } catch (error) {
      if (isRefusal(error)) return { ...lent, refusal: error.message };
      throw error;
    }
    return {
      ...lent,
      attached: { id, authorization: authorizationFor(service, token) },
      known: [...lent.known, token],
    };
  }
  return lent;
}
