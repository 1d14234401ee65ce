import { createHash } from "node:crypto";
import { RequestError } from "../../core/errors.ts";
import { hostOf } from "../../core/policy/hosts.ts";
import { covers } from "../../core/policy/network.ts";
import type { Placeholder, SecretsAsked, SecretsLent, SecretsPort, Swap } from "../../core/ports/secrets.ts";
import type { Redactor } from "../../core/redactor.ts";
import { LIMITS } from "../../limits.ts";
import { logLine } from "../../logging.ts";
import { perSession, type Platform } from "../../runtime/parts.ts";
import { PLACEHOLDER_MARK_CHARS, PLACEHOLDER_PREFIX } from "../../sandbox/egress/placeholders.ts";
import { type OpenCredential, vaultsOf } from "./access.ts";
import { type KnownSecret, KnownSecrets, type Minting } from "./known-secrets.ts";
import { type McpSecrets, parseSecrets, redactable } from "./mcp-definition.ts";
import type { VariableAuth } from "./schemas.ts";

/** How long a message waits for the session to read its vaults again. */
const VAULT_REFRESH_MS = 2000;

declare module "../../core/config.ts" {
  interface SessionSpec {
    vaultIds: string[];
  }
}

export const secretsOf = perSession((platform) => new SessionSecrets(platform));

function unnamed(secrets: McpSecrets): KnownSecret[] {
  return redactable(secrets).map((secret) => ({ secret, name: null }));
}

function knownOf({ auth, secret }: OpenCredential): KnownSecret[] {
  return auth.type === "environment_variable" ? [{ secret, name: auth.secret_name }] : unnamed(parseSecrets(secret));
}

/** A session's credentials: placeholders for its sandbox, secrets for the gateway, and all of them for redaction. */
export class SessionSecrets implements SecretsPort {
  readonly #platform: Platform;
  readonly #known: KnownSecrets;

  constructor(platform: Platform) {
    const { id, database } = platform;
    const vaults = vaultsOf(platform);
    this.#platform = platform;
    this.#known = new KnownSecrets(database, id, vaults.serverKeys, vaults.keyring);
  }

  get redactor(): Redactor {
    return this.#known.redactor;
  }

  placeholders(generation: number): Record<string, string> {
    return Object.fromEntries(this.#known.names.map((name) => [name, this.#placeholder(generation, name)]));
  }

  /** Reads the vaults as they are now. */
  async read(vaultIds: readonly string[], patienceMs: number = LIMITS.vaultReadMs): Promise<OpenCredential[]> {
    if (vaultIds.length === 0) return [];
    const { clock } = this.#platform;
    const vaults = vaultsOf(this.#platform);
    const done = new AbortController();
    const late = clock.sleep(patienceMs, done.signal).catch(() => undefined);
    const credentials = await Promise.race([vaults.read(vaultIds), late]).finally(() => done.abort());
    if (!credentials) throw new RequestError("unavailable", "The D1 database did not answer. Try again.");
    return credentials;
  }

  learn(credentials: OpenCredential[]): void {
    this.#known.learn(credentials.flatMap(knownOf));
  }

  learnRefreshed(secrets: McpSecrets): void {
    this.#known.add(unnamed(secrets));
  }

  learnToken(repository: string, token: string): void {
    this.#known.learnToken(repository, token);
  }

  minted(purpose: string, goodAt: number): string | null {
    return this.#known.minted(purpose, goodAt);
  }

  learnMinted(token: string, minting: Minting): void {
    this.#known.learnMinted(token, minting, this.#platform.clock.now());
  }

  /**
   * Picks up new credentials if it can. A failure is only logged, since the secrets already known are enough to go on.
   */
  async refresh(vaultIds: readonly string[]): Promise<void> {
    try {
      this.learn(await this.read(vaultIds, VAULT_REFRESH_MS));
    } catch (error) {
      logLine("error", "A session could not read its vaults.", { session_id: this.#platform.id }, error);
    }
  }

  /**
   * Only secrets that are in the vaults right now are sent. A placeholder in a header that cannot be swapped refuses
   * the request. One in a body may be ordinary text, so it is left as it is.
   */
  async lend(vaultIds: readonly string[], generation: number, asked: SecretsAsked): Promise<SecretsLent> {
    const needsVaults = asked.header.length + asked.body.length > 0 || !this.#known.isWhole;
    const credentials = needsVaults ? await this.read(vaultIds) : [];
    // Store each secret for redaction before it is sent anywhere.
    if (needsVaults) this.learn(credentials);
    const url = new URL(asked.url);
    const judge = (place: "header" | "body"): (Swap | string)[] =>
      asked[place].map((found) => {
        const credential = credentials.find(({ auth }) => "secret_name" in auth && auth.secret_name === found.name);
        if (credential?.auth.type !== "environment_variable")
          return `The session has no credential ${found.name}. It may have been revoked.`;
        const refusal = this.#staleness(generation, found) ?? credentialRefusal(credential.auth, url, place);
        return refusal ?? { ...found, secret: credential.secret };
      });
    const header = judge("header");
    return {
      refusal: header.find((verdict) => typeof verdict === "string") ?? null,
      header: header.filter((verdict) => typeof verdict !== "string"),
      body: judge("body").filter((verdict) => typeof verdict !== "string"),
      known: this.#known.all,
    };
  }

  #staleness(generation: number, { text, name }: Placeholder): string | null {
    if (text === this.#placeholder(generation, name)) return null;
    return `The placeholder for ${name} is from another sandbox. Use $${name} again, also in any file or git remote that has the old value.`;
  }

  /** The hash needs no key, since the gateway knows the sender and accepts only that sandbox's own placeholders. */
  #placeholder(generation: number, name: string): string {
    const mark = createHash("sha256").update(`${this.#platform.id} ${generation} ${name}`).digest("hex");
    return `${PLACEHOLDER_PREFIX}${name}_${mark.slice(0, PLACEHOLDER_MARK_CHARS)}`;
  }
}

/** Why a credential may not go into that place of a request, or null if it may. The environment is asked elsewhere. */
function credentialRefusal(auth: VariableAuth, url: URL, place: "header" | "body"): string | null {
  const { secret_name: name, networking, injection_location } = auth;
  if (networking.type === "limited" && !networking.allowed_hosts.some((pattern) => covers(pattern, hostOf(url)))) {
    return `The credential ${name} is not for this host. An operator can add the host to its networking.allowed_hosts.`;
  }
  if (url.protocol !== "https:") return `The credential ${name} is sent only over HTTPS.`;
  if (injection_location[place]) return null;
  return `The credential ${name} is not for a request's ${place}. An operator can change its injection_location.`;
}
