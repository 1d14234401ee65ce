import type { Clock } from "../../core/ports/clock.ts";
import { LIMITS } from "../../limits.ts";
import { untilAborted } from "../../util/deadline.ts";
import { type McpSecrets, refreshOf } from "../vaults/mcp-definition.ts";
import type { McpCredential } from "../vaults/token-store.ts";
import type { Admit } from "./http.ts";
import { type Refresh, unrefreshable } from "./refresh.ts";
import type { RefreshFailure } from "./token-endpoint.ts";

export interface BearerPorts {
  clock: Clock;
  refresh: Refresh;
  admit: Admit;
  /** Called with each new secret before it is used. */
  learn: (secrets: McpSecrets) => void;
}

export type Renewal = { status: "succeeded"; http_response: null } | RefreshFailure;

/** The access token for one listing, call or probe. It is refreshed at most once. */
export class Bearer {
  readonly #ports: BearerPorts;
  #credential: McpCredential;
  #renewing: Promise<Renewal> | undefined;
  /** The outcome of the refresh, or null if none has finished. */
  renewal: Renewal | null = null;

  constructor(credential: McpCredential, ports: BearerPorts) {
    this.#credential = credential;
    this.#ports = ports;
  }

  /** Refreshes a token that is about to expire. If that fails, it returns the old one, which may still work. */
  async token(signal: AbortSignal): Promise<string> {
    const { auth } = this.#credential;
    const expiry = auth.type === "mcp_oauth" && auth.refresh && auth.expires_at;
    if (expiry && Date.parse(expiry) - LIMITS.tokenMarginMs <= this.#ports.clock.now()) await this.#renew(signal);
    return this.#credential.secrets.accessToken;
  }

  /** A replacement for a token that the server rejected, or null if there is none. */
  async replace(refused: string, signal: AbortSignal): Promise<string | null> {
    await this.#renew(signal);
    const { accessToken } = this.#credential.secrets;
    return accessToken === refused ? null : accessToken;
  }

  async #renew(signal: AbortSignal): Promise<void> {
    this.renewal = await (this.#renewing ??= this.#takeTurn(signal));
  }

  async #takeTurn(signal: AbortSignal): Promise<Renewal> {
    const { clock, refresh, admit, learn } = this.#ports;
    const { id, auth, secrets } = this.#credential;
    if (!refreshOf(auth)) return unrefreshable("It has no refresh token.");
    const stale = { credentialId: id, accessToken: secrets.accessToken };
    for (;;) {
      const result = await untilAborted(signal, () => refresh(stale, admit));
      if (result === "busy") await clock.sleep(LIMITS.tokenPollMs, signal);
      else if ("failure" in result) return result.failure;
      else {
        learn(result.credential.secrets);
        this.#credential = result.credential;
        return { status: "succeeded", http_response: null };
      }
    }
  }
}
