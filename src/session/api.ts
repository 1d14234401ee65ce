import { acceptInputs } from "../core/commands/accept-inputs.ts";
import * as manage from "../core/commands/manage-session.ts";
import { listEvents } from "../core/events/list-events.ts";
import { project } from "../core/events/project.ts";
import { sessionView } from "../core/events/session-view.ts";
import { statusOf } from "../core/log/state.ts";
import { newCheckpointId } from "../core/loop/sandbox-steps.ts";
import type { RequestIdentity } from "../core/ports/receipts.ts";
import type { SessionApi } from "../core/ports/session.ts";
import { LIMITS } from "../limits.ts";
import { ApiError } from "../protocol/errors.ts";
import type { Input } from "../protocol/inputs.ts";
import type { Session } from "../protocol/sessions.ts";
import { onlyOnce } from "../storage/receipts.ts";
import { buildPrompt } from "../tools/prompt.ts";
import type { SessionParts } from "./parts.ts";

/** Requests only read the log or append to it. The work that follows is the alarm's. */
export function sessionApi(parts: SessionParts): SessionApi {
  const { id, log, clock, database, driver, outbox, sandbox, unseen, workspace } = parts;

  const view = (): Session => sessionView(log.state, clock.now());

  const once = (request: RequestIdentity, work: () => number[] | void): number[] =>
    log.transaction(() => onlyOnce(database, request, clock.now(), () => work() ?? []));

  function accept(inputs: Input[]): number[] {
    const before = log.state;
    const seqs = acceptInputs(log, inputs, clock.now());
    if (statusOf(before) === "idle" && statusOf(log.state) === "running") {
      unseen.began(before.seq + 1, log.state.seq, clock.now());
    }
    return seqs;
  }

  /** A client that lists sessions next expects to see its change. If D1 is slow or down, the outbox delivers later. */
  async function onceListed<T>(answer: T): Promise<T> {
    const patience = new AbortController();
    const timeout = clock.sleep(LIMITS.indexWaitMs, patience.signal).catch(() => undefined);
    await Promise.race([outbox.flush("session_index"), timeout]).finally(() => patience.abort());
    return answer;
  }

  function refuseUnlessIdle(): void {
    manage.refuseIfArchived(log.state);
    manage.refuseIfRunning(log.state, "upload");
  }

  return {
    create(session) {
      if (log.isEmpty) {
        log.transaction(() => {
          manage.createSession(log, id, session, { tiers: sandbox.tiers, buildPrompt });
          accept(session.initialEvents);
        });
      }
      return onceListed(view());
    },

    async retrieve() {
      if (statusOf(log.state) === "idle") unseen.seen(log.state.seq);
      return view();
    },

    update(patch, request) {
      once(request, () => manage.updateSession(log, patch, buildPrompt));
      return onceListed(view());
    },

    archive(request) {
      once(request, () => manage.archiveSession(log));
      return onceListed(view());
    },

    remove() {
      manage.deleteSession(log);
      return onceListed(undefined);
    },

    async send(inputs, request) {
      const entries = once(request, () => accept(inputs)).flatMap((seq) => log.get(seq) ?? []);
      return entries.flatMap((entry) => project(log, entry)).map(({ event }) => event);
    },

    async listEvents(query) {
      const { newestSeq, ...page } = listEvents(log, query);
      unseen.seen(newestSeq);
      return page;
    },

    readFile: (query) => workspace.read(log.state.workspace.layers, query),

    upload(target, body) {
      refuseUnlessIdle();
      // A message that arrives during the upload starts a turn, whose first step waits for the files.
      return driver.betweenSteps(async () => {
        refuseUnlessIdle();
        const change = await withDeadline(body, (timed) => workspace.upload(log.state.workspace.layers, target, timed));
        if (log.state.deleted) throw new ApiError(404, "The session was deleted during the upload.");
        log.append([{ type: "checkpoint.saved", id: newCheckpointId(), source: "upload", ...change }]);
      });
    },
  };
}

async function withDeadline<T>(
  body: ReadableStream<Uint8Array>,
  consume: (body: ReadableStream<Uint8Array>) => Promise<T>,
): Promise<T> {
  const deadline = new AbortController();
  const tooSlow = new ApiError(400, `The upload took longer than its limit of ${LIMITS.uploadMs / 1000} s.`);
  const timer = setTimeout(() => deadline.abort(tooSlow), LIMITS.uploadMs);
  try {
    return await consume(body.pipeThrough(new TransformStream<Uint8Array, Uint8Array>(), { signal: deadline.signal }));
  } finally {
    clearTimeout(timer);
  }
}
