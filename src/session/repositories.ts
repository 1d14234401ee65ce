import { findResource } from "../core/commands/change-resources.ts";
import { refuseIfArchived } from "../core/commands/manage-session.ts";
import type { Log } from "../core/log/log.ts";
import { note } from "../core/loop/briefing.ts";
import type { StepContext } from "../core/loop/steps.ts";
import { authorizationFor, serviceAt } from "../core/policy/repository-scope.ts";
import { cloneMark } from "../core/policy/setup.ts";
import type { SecretsLent } from "../core/ports/secrets.ts";
import type { NewSession } from "../core/ports/session.ts";
import { LIMITS } from "../limits.ts";
import { ApiError } from "../protocol/errors.ts";
import { addressOf, repositoriesIn, type RepositoryResource } from "../protocol/repositories.ts";
import { within } from "../util/deadline.ts";
import type { RepositoryTokens } from "../vaults/repository-tokens.ts";
import type { SessionSecrets } from "../vaults/session-secrets.ts";

/** The tokens of one session's repositories. They are in D1, and each is known to redaction before it is used. */
export class SessionRepositories {
  readonly #id: string;
  readonly #log: Log;
  readonly #tokens: RepositoryTokens;
  readonly #secrets: SessionSecrets;

  constructor(id: string, log: Log, tokens: RepositoryTokens, secrets: SessionSecrets) {
    this.#id = id;
    this.#log = log;
    this.#tokens = tokens;
    this.#secrets = secrets;
  }

  /** Stores the tokens before `create` commits the session, whose clones may start at once. A fork gets its parent's. */
  async create(
    { resources, origin }: NewSession,
    tokens: Record<string, string>,
    create: (stored: Record<string, string | null>) => void,
  ): Promise<void> {
    const repositories = repositoriesIn(resources);
    if (repositories.length === 0) return create({});
    await this.#tokens.add(this.#id, tokens, origin?.sessionId);
    try {
      const stored = repositories.map(async ({ id }) => [id, await this.#read(id)] as const);
      create(Object.fromEntries(await Promise.all(stored)));
    } catch (error) {
      if (error instanceof ApiError && error.status < 500 && this.#log.isEmpty) await this.#tokens.erase(this.#id);
      throw error;
    }
  }

  find(resourceId: string): RepositoryResource {
    const resource = findResource(this.#log.state.config.resources, resourceId);
    if (resource.type === "github_repository") return resource;
    throw new ApiError(400, `authorization_token: a resource of type ${resource.type} has no token`);
  }

  async replaceToken(resourceId: string, token: string): Promise<void> {
    refuseIfArchived(this.#log.state);
    this.find(resourceId);
    this.#secrets.learnTokens({ [resourceId]: token });
    await this.#tokens.replace(this.#id, resourceId, token);
  }

  /** Shows the change of token in the log, which gives a clone that failed another try. */
  markReplaced(resourceId: string, now: number): void {
    const { config } = this.#log.state;
    const replaced = this.find(resourceId);
    const updated_at = new Date(Math.max(now, Date.parse(replaced.updated_at) + 1)).toISOString();
    const resources = config.resources.map((other) => (other === replaced ? { ...replaced, updated_at } : other));
    this.#log.append([{ type: "session.updated", changes: { resources } }]);
  }

  /** Does nothing for another kind of resource. */
  async eraseToken(resourceId: string): Promise<void> {
    refuseIfArchived(this.#log.state);
    const isRepository = repositoriesIn(this.#log.state.config.resources).some(({ id }) => id === resourceId);
    if (isRepository) await this.#tokens.erase(this.#id, resourceId);
  }

  /** Adds the token of the repository that `url` belongs to. A request that names a credential keeps that instead. */
  async lend(url: URL, lent: SecretsLent): Promise<SecretsLent> {
    if (lent.refusal !== null || lent.header.length > 0) return lent;
    for (const { id, url: address } of repositoriesIn(this.#log.state.config.resources)) {
      const service = serviceAt(addressOf(address), url);
      const token = service && (await this.#read(id));
      if (!service || !token) continue;
      this.#secrets.learnTokens({ [id]: token });
      const repository = { id, authorization: authorizationFor(service, token) };
      return { ...lent, repository, known: [...lent.known, token] };
    }
    return lent;
  }

  #read(resourceId: string): Promise<string | null> {
    const deadline = { what: "Reading a repository's token", ms: LIMITS.vaultReadMs };
    return within(deadline, () => this.#tokens.read(this.#id, resourceId));
  }
}

/** The briefing that tells the model where the clones are. */
export async function noteRepositories(step: StepContext): Promise<void> {
  const { config, workspace } = step.log.state;
  const lines = repositoriesIn(config.resources)
    .filter((repository) => cloneMark(repository) in workspace.mounts)
    .map(({ url, mount_path }) => `- ${url} at ${JSON.stringify(mount_path)}`);
  const access =
    "If the user gave a token for one, it is added outside the sandbox to git's requests for that repository and " +
    "to those for its REST API (/repos/OWNER/NAME/…), so git push and curl need no credentials. GraphQL gets none.";
  note(
    step,
    "repositories",
    lines.length === 0 ? null : ["These repositories are cloned:", ...lines, access].join("\n"),
  );
}
