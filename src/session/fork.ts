import { adoptPage } from "../core/commands/time-travel.ts";
import type { Log } from "../core/log/log.ts";
import type { Clock } from "../core/ports/clock.ts";
import type { SessionApi } from "../core/ports/session.ts";
import { ApiError } from "../protocol/errors.ts";

/** Copies the rest of a fork's entries. The log is the cursor, so after a kill it goes on where it was. */
export async function copyFromParent(
  log: Log,
  clock: Clock,
  peer: (id: string) => Pick<SessionApi, "shareWithFork">,
): Promise<void> {
  const { id, origin } = log.state.config;
  try {
    while (origin && log.state.copying && !log.state.deleted) {
      const page = await peer(origin.sessionId).shareWithFork(id, { from: log.state.seq + 1, to: origin.seq });
      adoptPage(log, origin, page, clock.now());
    }
  } catch (error) {
    if (!(error instanceof ApiError && error.status === 404)) throw error;
    // The parent was deleted first. Nobody has seen this fork, and deleting it frees what it pinned.
    log.append([{ type: "session.deleted" }]);
  }
}
