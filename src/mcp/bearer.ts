import type { Clock } from "../core/ports/clock.ts";
import { LIMITS } from "../limits.ts";
import { type McpSecrets, refreshOf } from "../vaults/mcp-definition.ts";
import type { IssuedTokens, McpCredential, TokenStore } from "../vaults/token-store.ts";
import type { Send } from "./http.ts";
import { type RefreshFailure, requestTokens } from "./token-endpoint.ts";

export interface BearerPorts {
  clock: Clock;
  tokens: TokenStore;
  send: Send;
  /** Hears of each new secret before it is used. */
  learn: (secrets: McpSecrets) => void;
}

export type Renewal = { status: "succeeded"; http_response: null } | RefreshFailure;

const SUCCEEDED: Renewal = { status: "succeeded", http_response: null };

function unrefreshable(reason: string): Renewal {
  return { status: "no_refresh_token", http_response: null, reason };
}

/**
 * A credential, for one listing, call or probe, in which it is renewed at most once. A refresh token may be good for one
 * use only, and a second use may revoke the whole grant, so sessions take turns by a lease and share what they get.
 */
export class Bearer {
  readonly #ports: BearerPorts;
  #credential: McpCredential;
  #renewing: Promise<Renewal> | undefined;
  /** Null unless a renewal has ended. */
  renewal: Renewal | null = null;

  constructor(credential: McpCredential, ports: BearerPorts) {
    this.#credential = credential;
    this.#ports = ports;
  }

  /** If it is about to expire and cannot be renewed, it is still worth a try. */
  async token(signal: AbortSignal): Promise<string> {
    const { auth } = this.#credential;
    const expiry = auth.type === "mcp_oauth" && auth.refresh && auth.expires_at;
    if (expiry && Date.parse(expiry) - LIMITS.tokenMarginMs <= this.#ports.clock.now()) await this.#renew(signal);
    return this.#credential.secrets.accessToken;
  }

  /** Another token than the one that was refused, or null. */
  async replace(refused: string, signal: AbortSignal): Promise<string | null> {
    await this.#renew(signal);
    const { accessToken } = this.#credential.secrets;
    return accessToken === refused ? null : accessToken;
  }

  async #renew(signal: AbortSignal): Promise<void> {
    this.renewal = await (this.#renewing ??= this.#takeTurn(signal));
  }

  async #takeTurn(signal: AbortSignal): Promise<Renewal> {
    const { clock, tokens } = this.#ports;
    const { id, auth, secrets } = this.#credential;
    const settings = refreshOf(auth);
    if (!settings) return unrefreshable("It has no refresh token.");
    for (;;) {
      const until = clock.now() + LIMITS.tokenLeaseMs;
      const isMine = await tokens.claim(id, clock.now(), until);
      try {
        // Read under the lease, so that the refresh token is the latest.
        const current = await tokens.load(id);
        if (current?.secrets.accessToken !== secrets.accessToken) return this.#adopt(current);
        if (isMine) {
          const issued = await requestTokens(this.#ports.send, settings, current.secrets, clock.now());
          return "status" in issued ? issued : this.#adopt(await this.#save(current, issued));
        }
      } finally {
        // It lapses by itself, too.
        if (isMine) await tokens.release(id, until).catch(() => undefined);
      }
      await clock.sleep(LIMITS.tokenPollMs, signal);
    }
  }

  /** The old refresh token is spent, so this tries hard. */
  async #save(spent: McpCredential, issued: IssuedTokens): Promise<McpCredential | null> {
    const { clock, tokens } = this.#ports;
    for (let tries = 1; ; tries++) {
      try {
        return await tokens.save(spent, issued, clock.now());
      } catch (error) {
        if (tries === LIMITS.tokenSaveTries) throw error;
        await clock.sleep(LIMITS.tokenPollMs);
      }
    }
  }

  #adopt(credential: McpCredential | null): Renewal {
    if (!credential) return unrefreshable("It has been revoked.");
    this.#ports.learn(credential.secrets);
    this.#credential = credential;
    return SUCCEEDED;
  }
}
