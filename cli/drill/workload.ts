import { setTimeout as sleep } from "node:timers/promises";
import type { SessionEvent } from "../../src/wire/anthropic/schemas/events.ts";
import type { Api } from "../client/api.ts";
import { storedEvents } from "../client/events.ts";
import { workspaceRoute } from "../client/workspace.ts";
import { dealt, seededRandom } from "./random.ts";
import { kill, DrillSession, type Target, TARGETS } from "./subject.ts";
import type { Evidence } from "./verdict.ts";

/** Run in a new sandbox, it shows what a restore really brings back. */
export const COLLECT = "cat ledger/* > recovered";

export async function readCollected(api: Api, sessionId: string): Promise<string[]> {
  const text = await api.call(async () =>
    (await api.sdk.get(workspaceRoute(sessionId, "recovered")).asResponse()).text(),
  );
  return text.split("\n").filter(Boolean);
}

export interface Plan {
  kills: number;
  seed: number;
}

export interface Kill {
  target: Target;
  /** From the kill to the next tool result. */
  resume_ms: number;
}

/** The pause gives a kill time to land between the write and its checkpoint. */
function stepCommand(step: number): string {
  return `mkdir -p ledger; echo "step-${step} $RANDOM.$RANDOM" | tee -a ledger/steps; sleep 0.1`;
}

/** Ids count up, so an event made in the place of a lost one differs only in its time. A queued message has none yet. */
function identities(events: SessionEvent[]): string[] {
  return events.flatMap(({ id, processed_at }) => (processed_at === null ? [] : [`${id} of ${processed_at}`]));
}

/** Runs steps that each add a line to a file, with a kill at a random moment of every third. No step is sent twice. */
export async function runWorkload(
  api: Api,
  sessionId: string,
  plan: Plan,
  { stop, onKill }: { stop: AbortController; onKill: (kill: Kill) => void },
): Promise<Evidence> {
  const random = seededRandom(plan.seed);
  const session = new DrillSession(api, sessionId, stop);
  const acknowledged: string[] = [];
  let steps = 0;

  async function step(): Promise<string | Error> {
    const outcome = await session.run(stepCommand(++steps));
    if (typeof outcome === "string") acknowledged.push(outcome.split("\n")[0] ?? "");
    return outcome;
  }

  async function undisturbed(turn: Promise<string | Error>): Promise<void> {
    const outcome = await turn;
    if (outcome instanceof Error) throw new Error(`A step failed, though nothing was killed in it: ${outcome.message}`);
  }

  async function killAfter(delayMs: number, target: Target): Promise<number> {
    await sleep(delayMs);
    await kill(api, sessionId, target);
    return performance.now();
  }

  await undisturbed(step());
  for (const target of dealt(TARGETS, plan.kills, random)) {
    const startedAt = performance.now();
    await undisturbed(step());
    const [killedAt] = await Promise.all([killAfter(random() * (performance.now() - startedAt), target), step()]);
    await undisturbed(step());
    const resumedAt = session.resultTimes.find((time) => time > killedAt) ?? performance.now();
    onKill({ target, resume_ms: Math.round(resumedAt - killedAt) });
  }

  for (const target of TARGETS) await kill(api, sessionId, target);
  await undisturbed(session.run(`mkdir -p ledger; touch ledger/steps; ${COLLECT}`));
  const kept = await Array.fromAsync(storedEvents(api, sessionId));
  const events = { seen: identities(session.seen), kept: identities(kept) };
  return { acknowledged, recovered: await readCollected(api, sessionId), events };
}
