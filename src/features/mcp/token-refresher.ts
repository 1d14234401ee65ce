import { exports, WorkerEntrypoint } from "cloudflare:workers";
import type { Env } from "../../env.ts";
import { outsideOf } from "../../runtime/gateway.ts";
import { DEFAULT_NAMESPACE } from "../../store/namespace.ts";
import { Store } from "../../store/store.ts";
import { realClock } from "../../util/clock.ts";
import { vaultAccess } from "../vaults/access.ts";
import type { Admit } from "./http.ts";
import { type Refresh, type RefreshResult, refreshTokens, type StaleToken } from "./refresh.ts";

/** Runs a refresh in an invocation of its own, which outlives a session's object and a client's request. */
export class TokenRefresher extends WorkerEntrypoint<Env> {
  refresh(stale: StaleToken, admit: Admit, namespace: string = DEFAULT_NAMESPACE): Promise<RefreshResult> {
    const { tokens } = vaultAccess(new Store(this.env, namespace), this.env);
    const ports = { clock: realClock, tokens, outside: outsideOf(this.env) };
    const result = refreshTokens(ports, stale, admit);
    // Otherwise the runtime would cancel this invocation when its caller goes.
    this.ctx.waitUntil(result.catch(() => undefined));
    return result;
  }
}

export function refreshInWorker({ namespace }: Store): Refresh {
  return (stale, admit) =>
    (exports as { TokenRefresher: Pick<TokenRefresher, "refresh"> }).TokenRefresher.refresh(stale, admit, namespace);
}
