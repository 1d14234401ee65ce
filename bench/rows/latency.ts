// The rows that time one short wait against a floor, in turns, so that a change of load meets both alike.

import { setTimeout } from "node:timers/promises";
import { startWorker } from "../support/contenders.ts";
import { getJson, MeteredBelay } from "../support/metered-belay.ts";
import { bashCall, lookupCall, SUMMARY } from "../support/player.ts";
import { expectAtMost, summarize } from "../support/verdicts.ts";

const SHELL = { files: 100, steps: 40, rounds: 7 };
const MESSAGES = { warmUp: 100, timed: 100 };
const WAKE = { shortSteps: 100, longSteps: 10_000, kills: 30 };
/** Lets the end of a turn reach the session list. */
const SETTLE_MS = 30;

export async function measureShell(): Promise<void> {
  await using belay = await MeteredBelay.start("local");
  const ms = { step: [] as number[], exec: [] as number[] };
  for (let round = 0; round <= SHELL.rounds; round++) {
    const id = await belay.newSession({ sandbox: true });
    await belay.turn(id, 1, () => bashCall(`for i in $(seq ${SHELL.files}); do seq $i > file-$i; done`));
    // Commands that differ are not taken for a model that is stuck.
    const turn = await belay.turn(id, SHELL.steps, (step) => bashCall(`true ${step}`));
    const exec = await belay.bareExecMs(id, SHELL.steps);
    await belay.expectResults(id, SHELL.steps + 1);
    await belay.server.client.beta.sessions.delete(id);
    if (round === 0) continue;
    ms.step.push(turn.ms / SHELL.steps);
    ms.exec.push(exec);
  }
  const step = summarize("`true` as a step, with its checkpoint", ms.step, "ms");
  expectAtMost("step / bare exec", step / summarize("bare exec", ms.exec, "ms"), 1.5);
}

/** The time until the model has the whole request: from when a client begins to send a message, and from its 200. */
async function msToModel(belay: MeteredBelay, id: string): Promise<{ sent: number; accepted: number }> {
  const asked = Promise.withResolvers<number>();
  belay.model.script = () => {
    asked.resolve(performance.now());
    return { text: "Done." };
  };
  const start = performance.now();
  const [askedAt, acceptedAt] = await Promise.all([asked.promise, belay.send(id).then(() => performance.now())]);
  await belay.idle(id);
  await setTimeout(SETTLE_MS);
  return { sent: askedAt - start, accepted: askedAt - acceptedAt };
}

export async function measureMessage(): Promise<void> {
  await using stack = new AsyncDisposableStack();
  const belay = stack.use(await MeteredBelay.start("isolate"));
  const bare = await startWorker(stack, "bench/workers/bare.ts");
  const id = await belay.newSession();
  const samples: Record<"bare" | "sent" | "accepted", number>[] = [];
  while (samples.length < MESSAGES.warmUp + MESSAGES.timed) {
    const start = performance.now();
    await getJson(`${bare}/ping/one`);
    const bareMs = performance.now() - start;
    await setTimeout(SETTLE_MS);
    samples.push({ bare: bareMs, ...(await msToModel(belay, id)) });
  }
  const timed = (kind: keyof (typeof samples)[number]): number[] =>
    samples.slice(MESSAGES.warmUp).map((ms) => ms[kind]);
  const floor = summarize("bare request to an object", timed("bare"), "ms");
  summarize("message sent to model request", timed("sent"), "ms");
  const accepted = summarize("message accepted to model request", timed("accepted"), "ms");
  expectAtMost("from acceptance / bare request", accepted / floor, 3);
}

/** Runs a turn of at least `steps`, through compactions, and ends it as its request grows to `bytes`. */
async function growTo(belay: MeteredBelay, id: string, steps: number, bytes: number): Promise<void> {
  const grown = Promise.withResolvers<void>();
  let step = 0;
  let lastBytes = 0;
  belay.model.script = ({ hasTools, body }) => {
    if (!hasTools) return SUMMARY;
    const isThere = step >= steps && lastBytes < bytes && body.length >= bytes;
    lastBytes = body.length;
    if (!isThere) return lookupCall(step++);
    console.log(`${step} steps end in a request of ${lastBytes} bytes, and ${WAKE.shortSteps} in one of ${bytes}.`);
    grown.resolve();
    return { text: "Done." };
  };
  await Promise.all([grown.promise, belay.send(id)]);
  await belay.idle(id);
}

export async function measureWake(): Promise<void> {
  await using belay = await MeteredBelay.start("isolate");
  const short = await belay.newSession({ model: "compat/narrow" });
  const long = await belay.newSession({ model: "compat/narrow" });
  await growTo(belay, long, WAKE.longSteps, (await belay.turn(short, WAKE.shortSteps)).transcriptBytes);
  const ms = new Map([short, long].map((id) => [id, [] as number[]]));
  for (let kill = 0; kill < WAKE.kills; kill++) {
    for (const [id, samples] of ms) {
      await belay.server.client.post(`/v1/belay/sessions/${id}/faults`, { body: { kill: "harness" } });
      await setTimeout(SETTLE_MS);
      samples.push((await msToModel(belay, id)).sent);
    }
  }
  const afterLong = summarize(`wake after ${WAKE.longSteps} steps`, ms.get(long) ?? [], "ms");
  const afterShort = summarize(`wake after ${WAKE.shortSteps} steps`, ms.get(short) ?? [], "ms");
  expectAtMost("long / short", afterLong / afterShort, 1.5);
}
