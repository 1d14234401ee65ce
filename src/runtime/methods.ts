// What every protocol does to a session, and what other parts of Belay ask of it.

import { Buffer } from "node:buffer";
import { agentsOf, type AgentSpec } from "../core/agent.ts";
import { acceptInputs, type Input } from "../core/commands/accept-inputs.ts";
import { createSession } from "../core/commands/manage-session.ts";
import type { Actor, SessionSpec } from "../core/config.ts";
import { isRefusal, noSuchSession, RequestError, SandboxLost } from "../core/errors.ts";
import { authorOf, type Entry } from "../core/log/records.ts";
import { claimsSandbox, isLive, statusOf } from "../core/log/state.ts";
import type { LoggedFile, ModelPort } from "../core/ports/model.ts";
import type { SecretsAsked, SecretsLent } from "../core/ports/secrets.ts";
import type { Env } from "../env.ts";
import type { AskedRequest } from "../sandbox/egress/judge.ts";
import type { RequestIdentity } from "../store/receipts.ts";
import type { Preparation } from "./parts.ts";
import { earlierAnswer, onlyOnce, refuseDoubtfulRetry } from "./receipts.ts";
import { type ClientOf, reachSession, repeatable, type SessionCall, sessionClient, unrepeatable } from "./rpc.ts";

/** Carries out a POST unless it repeats an earlier one, and either way returns the seqs that answer it. */
export function onceFor(
  { log, clock, platform, callId }: SessionCall,
  request: RequestIdentity,
  work: () => number[] | void,
): number[] {
  return log.transaction(() =>
    onlyOnce(platform.database, { id: callId, ...request }, clock.now(), () => work() ?? []),
  );
}

export function isRepeat({ clock, platform, callId }: SessionCall, request: RequestIdentity): boolean {
  return earlierAnswer(platform.database, { id: callId, ...request }, clock.now()) !== null;
}

/** Throws unless every model of the agent has a price, without which a budget could not bind it. */
export async function requirePrices(agent: AgentSpec, terms: ModelPort["terms"]): Promise<void> {
  for (const { model } of agentsOf(agent)) {
    if ((await terms(model.id)).price) continue;
    const problem = `${model.id} has no list price. Give it one in BELAY_MODELS, or set belay.limits.max_tokens`;
    throw new RequestError("invalid", `budget: ${problem}.`, "model_not_budgetable");
  }
}

/** Does nothing if the session exists already. `secrets` are those of its resources, by each one's id. */
export async function openSession(
  session: SessionCall,
  spec: SessionSpec,
  inputs: Input[],
  secrets: Record<string, string>,
): Promise<void> {
  const { log, outbox } = session;
  if (log.isEmpty) await createIfAbsent(session, spec, inputs, secrets);
  if (log.state.copying) await outbox.flush("fork");
  if (log.state.deleted) throw new RequestError("not_found", "The session was deleted before its fork was made.");
  if (log.state.copying)
    throw new RequestError("unavailable", "The fork is not finished yet. Send this request again.");
}

export async function createIfAbsent(
  session: SessionCall,
  spec: SessionSpec,
  inputs: Input[],
  secrets: Record<string, string>,
): Promise<void> {
  const { log, model, features, platform, sandbox, buildPrompt } = session;
  if (spec.budgetUsd !== null) await requirePrices(spec.agent, (id) => model.terms(id));
  const preparations: Preparation[] = [];
  try {
    for (const feature of features)
      if (feature.beforeCreate) preparations.push(await feature.beforeCreate(session, spec, secrets));
    log.transaction(() => {
      if (!log.isEmpty) return;
      for (const preparation of preparations) preparation.commit?.();
      const whole = preparations.reduce((sum, preparation) => ({ ...sum, ...preparation.spec }), spec);
      createSession(log, platform.id, whole, { tiers: sandbox.tiers, buildPrompt });
      accept(session, inputs, null);
    });
  } catch (error) {
    if (isRefusal(error) && log.isEmpty) for (const preparation of preparations) await preparation.abandon?.();
    throw error;
  }
}

/** Returns the entry of each input. */
export async function sendInputs(session: SessionCall, inputs: Input[], request: RequestIdentity): Promise<Entry[]> {
  const { log, features, platform, clock, callId } = session;
  const interrupts = inputs.filter(({ type }) => type === "interrupt").length;
  // An interrupt waits for nothing.
  if (interrupts === 0) for (const feature of features) await feature.beforeInput?.(session);
  if (log.state.deleted) throw noSuchSession();
  if (inputs.some(({ type }) => type === "message"))
    refuseDoubtfulRetry(platform.database, { id: callId, ...request }, clock.now());
  // All interrupts look alike, and a second one is better than one that was taken for a retry and dropped.
  const identity = interrupts === inputs.length ? { ...request, retries: 0 } : request;
  return onceFor(session, identity, () => accept(session, inputs, request.actor)).flatMap((seq) => log.get(seq) ?? []);
}

function accept({ log, clock, observer }: SessionCall, inputs: Input[], actor: Actor | null): number[] {
  const before = log.state;
  const seqs = acceptInputs(log, inputs, { by: actor && authorOf(actor), now: clock.now() });
  const beganTurn = statusOf(before) === "idle";
  if (log.state.seq > before.seq && !(beganTurn && statusOf(log.state) === "idle")) {
    observer?.sent({ firstSeq: before.seq + 1, answerSeq: log.state.seq + 1, at: clock.now(), beganTurn });
  }
  return seqs;
}

function sandboxEnded(): RequestError {
  return new RequestError("conflict", "This sandbox has ended, or has been replaced.");
}

function refuseIfScratch({ log }: SessionCall): void {
  if (log.state.sandbox.isScratch)
    throw new RequestError("conflict", "The work is being checked, so nothing that this sandbox does is kept.");
}

export const RUNTIME_METHODS = {
  /** Starting the object is all that it takes to set its alarm. */
  wake: repeatable(() => undefined),

  /** At most `LIMITS.filePieceBytes` of a file that a page or a feed has named. */
  readLoggedFile: repeatable(({ log }, piece: LoggedFile) => Buffer.concat([...log.readFile(piece)]).toString()),

  /** For a fork's object: its next entries. The stored objects that they name are pinned for that fork by then. */
  shareWithFork: repeatable(({ objects }, forkId: string, span: { from: number; to: number }) =>
    objects.share(forkId, span),
  ),

  /** For the gateway: the secrets to put into a request, and those to keep out of its answer. */
  lendSecrets: repeatable(async (session, generation: number, asked: SecretsAsked) => {
    let lent: SecretsLent = { refusal: null, header: [], body: [], known: [] };
    for (const feature of session.features) lent = (await feature.lend?.(session, lent, asked, generation)) ?? lent;
    return lent;
  }),

  /** For the gateway: why the request must not be sent, or null. An unsafe one is on durable record by then. */
  admitRequest: repeatable(({ ledger }, generation: number, request: AskedRequest) =>
    ledger.admit(generation, request),
  ),

  /** For `belay-checkpoint`: resolves once the sandbox's files are durable. */
  checkpoint: repeatable(async (session, generation: number) => {
    const { log, checkpoints } = session;
    if (!isLive(log.state, generation)) throw sandboxEnded();
    await checkpoints.take().catch((error: unknown) => {
      throw error instanceof SandboxLost ? sandboxEnded() : error;
    });
    refuseIfScratch(session);
    await log.sync();
  }),

  /** For the gateway: carries out one of the features' `ownRoutes`. */
  serveOwnRoute: repeatable(async (session, generation: number, name: string, params: Record<string, string>) => {
    const routes = new Map(session.features.flatMap(({ ownRoutes = {} }) => Object.entries(ownRoutes)));
    const route = routes.get(name);
    if (!route) throw new RequestError("not_found", "Belay has no such route.");
    if (!isLive(session.log.state, generation)) throw sandboxEnded();
    refuseIfScratch(session);
    route(session, params);
    await session.log.sync();
  }),

  /** For the queue for sandboxes: the session may have one, and others may be waiting. Does it still want it? */
  reviewClaim: repeatable(({ log, outbox }, isContended: boolean) => {
    // The place is not free until the sandbox is destroyed.
    if (!claimsSandbox(log.state)) return outbox.has("sandbox", "");
    const { phase, wanted } = log.state.sandbox;
    if (phase === "off") log.append([{ type: "sandbox.offered" }]);
    else if (isContended && !wanted) log.append([{ type: "sandbox.wanted" }]);
    return true;
  }),

  /** A drill: ends the sandbox with no checkpoint, and tells the loop nothing. */
  killSandbox: unrepeatable(({ sandbox }) => sandbox.destroy()),
};

export function runtimeClient(env: Env, id: string): ClientOf<typeof RUNTIME_METHODS> {
  return sessionClient(env, id, RUNTIME_METHODS);
}

export async function crashSession(env: Env, id: string): Promise<void> {
  await runtimeClient(env, id).wake();
  // An abort fails the very call that asked for it.
  await reachSession(env, id, false, (stub) => stub.crash()).catch(() => undefined);
}
