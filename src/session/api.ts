import { Buffer } from "node:buffer";
import { acceptInputs } from "../core/commands/accept-inputs.ts";
import { addResource, removeResource } from "../core/commands/change-resources.ts";
import * as manage from "../core/commands/manage-session.ts";
import { rewind } from "../core/commands/time-travel.ts";
import { updateSession } from "../core/commands/update-session.ts";
import { pointAfter } from "../core/events/cursors.ts";
import { withStandIns } from "../core/events/event-files.ts";
import { listEvents } from "../core/events/list-events.ts";
import { project } from "../core/events/project.ts";
import { runStanding } from "../core/events/run-standing.ts";
import { sessionView } from "../core/events/session-view.ts";
import { listThreads, threadView } from "../core/events/threads-view.ts";
import type { NewSend } from "../core/events/unseen-turn.ts";
import type { Log } from "../core/log/log.ts";
import { splitAtFiles } from "../core/log/spliced-json.ts";
import { claimsSandbox, statusOf } from "../core/log/state.ts";
import { agentsOf, threadNamed } from "../core/log/threads.ts";
import type { Actor, RequestIdentity } from "../core/ports/receipts.ts";
import type { SessionApi } from "../core/ports/session.ts";
import { LIMITS } from "../limits.ts";
import { CodedError } from "../protocol/coded-error.ts";
import { ApiError, noSuchSession } from "../protocol/errors.ts";
import type { Input } from "../protocol/inputs.ts";
import type { Session } from "../protocol/sessions.ts";
import { earlierAnswer, onlyOnce } from "../storage/receipts.ts";
import { traceResponse } from "../trace/read.ts";
import { checkSearch } from "../web/offer.ts";
import { filesApi } from "./files-api.ts";
import { outputsApi } from "./outputs-api.ts";
import type { SessionParts } from "./parts.ts";

/** Hears what a request's client sends and sees, which decides where its next stream starts. */
export interface ClientObserver {
  sent(send: Omit<NewSend, "sender">): void;
  seen(seq: number): void;
}

/** Requests only read the log or append to it. The work that follows is the alarm's. */
export function sessionApi(parts: SessionParts, observer?: ClientObserver): SessionApi {
  const { id, log, clock, database, driver, outbox, sandbox, custody, secrets, ledger, model, buildPrompt } = parts;
  const { repositories } = parts;

  const view = (): Session => sessionView(log.state, clock.now());

  const once = (request: RequestIdentity, work: () => number[] | void): number[] =>
    log.transaction(() => onlyOnce(database, request, clock.now(), () => work() ?? []));

  function accept(inputs: Input[], actor: Actor | null): number[] {
    const before = log.state;
    const seqs = acceptInputs(log, inputs, { by: actor && { id: actor.id, name: actor.name }, now: clock.now() });
    const beganTurn = statusOf(before) === "idle";
    if (log.state.seq > before.seq && !(beganTurn && statusOf(log.state) === "idle")) {
      observer?.sent({ firstSeq: before.seq + 1, answerSeq: log.state.seq + 1, at: clock.now(), beganTurn });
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

  return {
    ...filesApi(parts),
    ...outputsApi(parts),

    async create(session, tokens = {}) {
      for (const agent of log.isEmpty && session.budget ? agentsOf(session) : []) {
        if ((await model.terms(agent.model.id)).price) continue;
        const problem = `${agent.model.id} has no list price. Give it one in BELAY_MODELS, or set belay.limits.max_tokens`;
        throw new CodedError(400, "model_not_budgetable", `budget: ${problem}.`);
      }
      const credentials = log.isEmpty ? await secrets.read(session.vaultIds) : [];
      const commit = (stored: Record<string, string | null>): void =>
        log.transaction(() => {
          if (!log.isEmpty) return;
          secrets.learn(credentials);
          secrets.learnTokens(stored);
          manage.createSession(log, id, session, { tiers: sandbox.tiers, buildPrompt });
          accept(session.initialEvents, null);
        });
      if (log.isEmpty) await repositories.create(session, tokens, commit);
      if (log.state.copying) await outbox.flush("fork");
      if (log.state.deleted) throw new ApiError(404, "The session was deleted before its fork was made.");
      if (log.state.copying) throw new ApiError(503, "The fork is not finished yet. Send this request again.");
      return onceListed(view());
    },

    async retrieve() {
      if (statusOf(log.state) === "idle") observer?.seen(log.state.seq);
      return view();
    },

    update(patch, request) {
      if (patch.tools) checkSearch({ ...log.state.config.agent, tools: patch.tools });
      once(request, () => updateSession(log, patch, { actor: request.actor, now: clock.now(), buildPrompt }));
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

    addResource(resource, request) {
      const [seq = 0] = once(request, () => addResource(log, resource));
      // A repeat gets the resource that the first request added, which is the last in that entry's list.
      const record = log.get(seq)?.record;
      const added = record?.type === "session.updated" ? record.changes.resources?.at(-1) : undefined;
      return onceListed(added?.type === "file" ? added : resource);
    },

    async replaceToken(resourceId, token, request) {
      if (earlierAnswer(database, request, clock.now()) === null) await repositories.replaceToken(resourceId, token);
      once(request, () => repositories.markReplaced(resourceId, clock.now()));
      return onceListed(repositories.find(resourceId));
    },

    async removeResource(resourceId) {
      await repositories.eraseToken(resourceId);
      removeResource(log, resourceId);
      return onceListed(undefined);
    },

    async send(inputs, request, filePlaces) {
      if (inputs.every(({ type }) => type !== "user.interrupt")) await secrets.refresh(log.state.config.vaultIds);
      if (log.state.deleted) throw noSuchSession();
      // All interrupts look alike, and a second one is better than one that was taken for a retry and dropped.
      const identity = inputs.every(({ type }) => type === "user.interrupt") ? { ...request, retries: 0 } : request;
      const entries = once(identity, () => accept(inputs, request.actor)).flatMap((seq) => log.get(seq) ?? []);
      const events = entries.flatMap((entry) => project(log, entry).map(({ event }) => ({ entry, event })));
      const data = events.map(({ entry, event }) => (filePlaces ? withStandIns(log, entry, event) : event));
      const isWhole = data.every((shown, index) => shown === events[index]?.event);
      return isWhole ? data : { echo: splitAtFiles(JSON.stringify({ data })) };
    },

    async listEvents(query) {
      const { newestSeq, hasStandIns, ...page } = listEvents(log, query);
      observer?.seen(newestSeq);
      return hasStandIns ? splitAtFiles(JSON.stringify(page)) : page;
    },

    readLoggedFile: async (piece) => Buffer.concat([...log.readFile(piece)]).toString(),

    listThreads: async (query) => listThreads(log, query, clock.now()),

    retrieveThread: async (threadId) => threadView(log, threadNamed(log.state, threadId), clock.now()),

    async archiveThread(threadId) {
      manage.archiveThread(log, threadId);
      return threadView(log, threadNamed(log.state, threadId), clock.now());
    },

    readTrace: async (query) => traceResponse(log, query),

    async rewind(eventId, request) {
      const to = pointAfter(log, eventId, "to");
      const isRepeat = (): boolean => earlierAnswer(database, request, clock.now()) !== null;
      // The check is made at once, so that a busy session refuses at once, and again after the wait.
      if (!isRepeat()) manage.refuseUnlessIdle(log.state, "rewind it");
      await driver.betweenSteps(async () => once(request, () => rewind(log, to, clock.now())));
      await outbox.flush("sandbox");
      return view();
    },

    async planFork(eventId) {
      const { id: sessionId, prompt: _prompt, promptTier: _tier, deploymentId: _run, ...plan } = log.state.config;
      return { ...plan, origin: { ...pointAfter(log, eventId, "at"), sessionId } };
    },

    shareWithFork: (forkId, span) => custody.share(forkId, span),

    lendSecrets: async (generation, asked) =>
      repositories.lend(new URL(asked.url), await secrets.lend(log.state.config.vaultIds, generation, asked)),

    admitRequest: (generation, request) => ledger.admit(generation, request),

    async reviewClaim(isContended) {
      // The place is not free until the sandbox is destroyed.
      if (!claimsSandbox(log.state)) return outbox.has("sandbox", "");
      const { phase, wanted } = log.state.sandbox;
      if (phase === "off") log.append([{ type: "sandbox.offered" }]);
      else if (isContended && !wanted) log.append([{ type: "sandbox.wanted" }]);
      return true;
    },

    async reviewRun(stopIfWaiting) {
      if (stopIfWaiting && runStanding(log).status === "waiting") manage.archiveSession(log);
      return runStanding(log);
    },

    killSandbox: () => sandbox.destroy(),
  };
}

/** Whether a request finds the session. One that creates it also finds a session that is not there, or not whole, yet. */
export function isReachable(log: Log, creating: boolean): boolean {
  return log.isEmpty ? creating : !log.state.deleted && (creating || !log.state.copying);
}
