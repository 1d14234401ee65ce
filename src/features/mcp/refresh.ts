// A refresh token may be single-use, and reusing it may revoke the whole grant. So callers take a lease and share the
// result, and the refresh runs in the Worker, where a kill of the caller cannot interrupt it.
import type { Clock } from "../../core/ports/clock.ts";
import { LIMITS } from "../../limits.ts";
import type { Outside } from "../../sandbox/egress/route.ts";
import { refreshOf } from "../vaults/mcp-definition.ts";
import type { IssuedTokens, McpCredential, TokenStore } from "../vaults/token-store.ts";
import { type Admit, sendOutside } from "./http.ts";
import { type RefreshFailure, requestTokens } from "./token-endpoint.ts";

/** Tries to store refreshed tokens. */
const SAVE_TRIES = 100;

export interface StaleToken {
  credentialId: string;
  accessToken: string;
}

/** `busy` means that another caller has the lease. */
export type RefreshResult = { credential: McpCredential } | { failure: RefreshFailure } | "busy";

/** One try at replacing an access token. Once the request is admitted, it runs to its end even if its caller is gone. */
export type Refresh = (stale: StaleToken, admit: Admit) => Promise<RefreshResult>;

interface RefreshPorts {
  clock: Clock;
  tokens: TokenStore;
  outside: Outside;
}

export function unrefreshable(reason: string): RefreshFailure {
  return { status: "no_refresh_token", http_response: null, reason };
}

function resultOf(credential: McpCredential | null): RefreshResult {
  return credential ? { credential } : { failure: unrefreshable("It has been revoked.") };
}

/** Retries many times, because the old refresh token is already spent. */
async function save(ports: RefreshPorts, spent: McpCredential, issued: IssuedTokens): Promise<McpCredential | null> {
  const { clock, tokens } = ports;
  for (let tries = 1; ; tries++) {
    try {
      return await tokens.save(spent, issued, clock.now());
    } catch (error) {
      if (tries === SAVE_TRIES) throw error;
      await clock.sleep(LIMITS.tokenPollMs);
    }
  }
}

export async function refreshTokens(ports: RefreshPorts, stale: StaleToken, admit: Admit): Promise<RefreshResult> {
  const { clock, tokens, outside } = ports;
  const id = stale.credentialId;
  const until = clock.now() + LIMITS.tokenLeaseMs;
  const isMine = await tokens.claim(id, clock.now(), until);
  try {
    // Read under the lease, so that the refresh token is the latest.
    const current = await tokens.load(id);
    const settings = current && refreshOf(current.auth);
    if (!current || !settings || current.secrets.accessToken !== stale.accessToken) return resultOf(current);
    // If the lease could lapse during the request, another caller might spend the same token.
    if (!isMine || clock.now() + LIMITS.tokenRequestMs >= until) return "busy";

    const issued = await requestTokens(sendOutside(outside, admit), settings, current.secrets, clock.now());
    return "status" in issued ? { failure: issued } : resultOf(await save(ports, current, issued));
  } finally {
    // A failed release is harmless, since the lease expires.
    if (isMine) await tokens.release(id, until).catch(() => undefined);
  }
}
