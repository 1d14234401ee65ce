// npm run bench:long: one turn of 10,000 steps, to see that its last tenth costs what its first did.

import assert from "node:assert/strict";
import { launchBelay } from "../test/support/server.ts";
import { type Reply, startCountingModel } from "./support/counting-model.ts";
import { RuntimeProbe } from "./support/runtime-probe.ts";
import { expectAtMost, median, rounded } from "./support/verdicts.ts";

const TENTH_STEPS = 1000;
const MOST_GROWTH = 1.3;
const MODEL = "compat/long";
const WINDOW_TOKENS = 32_000;
const LINES = 100;
/** Each tenth begins with no kill for longer than one alarm may work, so that the loop must hand over. */
const CALM_STEPS = 600;
const STEPS_A_KILL = 20;
const STEPS_A_MEMORY_SAMPLE = 100;

interface Tenth {
  stepMs: number[];
  wakeMs: number[];
  bytes: number[];
}

/** Nine reads of 1 KB for each command that changes a file. */
function callAt(step: number): Reply {
  const bash = (command: string): Reply => ({ call: { name: "bash", input: { command } } });
  if (step === 0) return bash(`for i in $(seq ${LINES}); do printf '%01000d\\n' $i; done > data`);
  if (step % 10 === 0) return bash(`echo ${step} > progress`);
  return { call: { name: "read", input: { file_path: "data", view_range: [step % LINES, step % LINES] } } };
}

/** Plays the model of one session, and between its answers kills and measures. */
class Run {
  readonly tenths: Tenth[];
  readonly done = Promise.withResolvers<void>();
  readonly counts = { steps: 0, compactions: 0, harness: 0, sandbox: 0 };
  sessionId = "";
  /** What the time until the next request is a sample of. */
  #timing: { samples: number[]; since: number } | null = null;
  #killedAt = -1;

  constructor(tenths: number) {
    this.tenths = Array.from({ length: tenths }, () => ({ stepMs: [], wakeMs: [], bytes: [] }));
  }

  async answer(hasTools: boolean): Promise<Reply> {
    this.#timing?.samples.push(performance.now() - this.#timing.since);
    this.#timing = null;
    const step = this.counts.steps;
    const tenth = this.tenths[Math.floor(step / TENTH_STEPS)];
    if (!hasTools) {
      this.counts.compactions++;
      if (tenth) this.#timing = { samples: tenth.stepMs, since: performance.now() };
      return { text: "Lines were read, and progress was written. ".repeat(40) };
    }
    if (!tenth) {
      this.done.resolve();
      return { text: "Done." };
    }
    const place = step % TENTH_STEPS;
    if (place > CALM_STEPS && place % STEPS_A_KILL === 0 && this.#killedAt !== step) return this.#killHarness(tenth);
    if (place > 0 && place <= CALM_STEPS && place % STEPS_A_MEMORY_SAMPLE === 0) {
      tenth.bytes.push((await probe.now()).isolateBytes);
    }
    // The step after this one starts and restores a sandbox, so it is not timed.
    if (place === TENTH_STEPS - 5) await this.#kill("sandbox");
    else if (step > 0) this.#timing = { samples: tenth.stepMs, since: performance.now() };
    return callAt(this.counts.steps++);
  }

  /** A wake lasts from a request to the dead object until its model call arrives again, with all its context. */
  async #killHarness(tenth: Tenth): Promise<never> {
    this.#killedAt = this.counts.steps;
    await this.#kill("harness");
    this.#timing = { samples: tenth.wakeMs, since: performance.now() };
    await belay.client.beta.sessions.retrieve(this.sessionId);
    throw new Error("Nobody is left to hear an answer.");
  }

  async #kill(kill: "harness" | "sandbox"): Promise<void> {
    this.counts[kill]++;
    await belay.client.post(`/v1/belay/sessions/${this.sessionId}/faults`, { body: { kill } });
  }
}

async function play(next: Run): Promise<void> {
  run = next;
  const { agents, environments, sessions } = belay.client.beta;
  const agent = await agents.create({ name: "bench", model: MODEL, tools: [{ type: "agent_toolset_20260401" }] });
  const environment = await environments.create({ name: "bench" });
  const params = { agent: agent.id, environment_id: environment.id, belay: { limits: { max_steps: 1_000_000 } } };
  run.sessionId = (await sessions.create(params)).id;
  await sessions.events.send(run.sessionId, {
    events: [{ type: "user.message", content: [{ type: "text", text: "Go." }] }],
  });
  await run.done.promise;
  const results = await Array.fromAsync(sessions.events.list(run.sessionId, { types: ["agent.tool_result"] }));
  assert.equal(results.filter((event) => "is_error" in event && !event.is_error).length, run.counts.steps);
}

const mean = (values: number[]): number => values.reduce((sum, value) => sum + value, 0) / values.length;
const MEASURES: Record<string, (tenth: Tenth) => number> = {
  "ms a step, mean": ({ stepMs }) => mean(stepMs),
  "ms to wake, median": ({ wakeMs }) => median(wakeMs),
  "MB in the isolate, mean": ({ bytes }) => mean(bytes) / 1e6,
};

let run = new Run(0);
using probe = await RuntimeProbe.create();
await using model = await startCountingModel(({ hasTools }) => run.answer(hasTools));
const models = JSON.stringify({ [MODEL]: { context_window: WINDOW_TOKENS } });
const settings = { ...probe.settings, BELAY_COMPAT_BASE_URL: model.baseUrl, BELAY_MODELS: models };
const belay = await launchBelay({ tier: "local", settings });
try {
  // Another session warms the compiler up, which would otherwise flatter the later tenths.
  await play(new Run(1));
  await play(new Run(10));
} finally {
  await belay.close();
}
const { steps, compactions, harness, sandbox } = run.counts;
console.log(
  `${steps} steps, ${compactions} compactions, ${harness} kills of the object and ${sandbox} of the sandbox.`,
);
for (const [name, measure] of Object.entries(MEASURES)) {
  const values = run.tenths.map(measure);
  console.log(`${name}, by tenth: ${values.map(rounded).join(", ")}`);
  expectAtMost("last tenth / first", (values.at(-1) ?? NaN) / (values[0] ?? NaN), MOST_GROWTH);
}
