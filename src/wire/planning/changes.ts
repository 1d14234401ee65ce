import { refuseIfArchived } from "../../core/commands/manage-session.ts";
import { type SessionPatch, updateSession } from "../../core/commands/update-session.ts";
import type { SessionConfig } from "../../core/config.ts";
import { noSuchSession } from "../../core/errors.ts";
import { LIST_TOPIC } from "../../features/fleet/index.ts";
import { onceFor } from "../../runtime/methods.ts";
import type { Services } from "../../runtime/parts.ts";
import type { SessionCall } from "../../runtime/rpc.ts";
import type { RequestIdentity } from "../../store/receipts.ts";

/** How long a change to a session waits for the session list to show it. */
const INDEX_WAIT_MS = 2000;

/** A client that lists sessions next expects to see its change. If D1 is slow or down, the outbox delivers later. */
export async function onceListed<T>({ clock, outbox }: Services, answer: T): Promise<T> {
  const patience = new AbortController();
  const timeout = clock.sleep(INDEX_WAIT_MS, patience.signal).catch(() => undefined);
  await Promise.race([outbox.flush(LIST_TOPIC), timeout]).finally(() => patience.abort());
  return answer;
}

/** Applies the patch, unless the request is a repeat. */
export function updateOnce(
  session: SessionCall,
  request: RequestIdentity,
  patchOf: (config: SessionConfig) => SessionPatch,
): void {
  const { log, clock, buildPrompt } = session;
  if (log.state.deleted) throw noSuchSession();
  onceFor(session, request, () => {
    refuseIfArchived(log.state);
    updateSession(log, patchOf(log.state.config), { actor: request.actor, now: clock.now(), buildPrompt });
  });
}
