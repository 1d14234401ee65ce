// The largest inputs, at a size and at ten times that. Then images and PDFs, at their limits.

import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { MeteredBelay } from "../support/metered-belay.ts";
import { bashCall } from "../support/player.ts";
import { RuntimeProbe } from "../support/runtime-probe.ts";
import { expectAtMost, median, rounded } from "../support/verdicts.ts";
import { measureMedia } from "./media.ts";

const FACTOR = 10;
/** "No faster than the input", with room for noise. */
const MOST_GROWTH = 1.2 * FACTOR;
const REPEATS = 3;
const SAMPLE_MS = 20;
/** Less than this is within the noise of a sample, and counts as this. */
const LEAST_BYTES = 1e6;
const EVENTS_A_STEP = 4;

/** Gets a session ready, and returns the work to be measured, which may be repeated. */
type Prepare = (belay: MeteredBelay, size: number) => Promise<() => Promise<unknown>>;

const inSandbox =
  (command: (size: number) => string): Prepare =>
  async (belay, size) => {
    const id = await belay.newSession({ sandbox: true });
    await belay.turn(id, 1, () => bashCall("true"));
    let results = 1;
    return async () => {
      await belay.turn(id, 1, () => bashCall(command(size)));
      await belay.expectResults(id, ++results);
    };
  };

const INPUTS: Record<string, { size: number; unit: string; prepare: Prepare }> = {
  message: {
    size: 1e6,
    unit: "bytes",
    async prepare(belay, size) {
      const text = "word ".repeat(size / 5);
      return async () =>
        assert((await belay.turn(await belay.newSession(), 0, undefined, text)).transcriptBytes > size);
    },
  },
  file: {
    size: 9e6,
    unit: "bytes",
    async prepare(belay, size) {
      const body = randomBytes(size);
      return async () => {
        const route = `belay/sessions/${await belay.newSession({ sandbox: true })}/workspace/file`;
        await belay.request(route, { method: "PUT", body });
        assert(body.equals(await (await belay.request(route)).bytes()));
      };
    },
  },
  output: { size: 1e7, unit: "bytes", prepare: inSandbox((size) => `yes 'a line of output' | head -c ${size}`) },
  tree: {
    size: 2000,
    unit: "files",
    prepare: inSandbox((size) => `rm -rf t; mkdir t; head -c ${size * 1000} /dev/urandom | split -a 4 -b 1000 - t/`),
  },
  "event list": {
    size: 2000,
    unit: "events",
    async prepare(belay, size) {
      const id = await belay.newSession({ model: "compat/narrow" });
      await belay.turn(id, size / EVENTS_A_STEP);
      return async () =>
        assert((await Array.fromAsync(belay.server.client.beta.sessions.events.list(id))).length >= size);
    },
  },
};

/** Memory has a run of its own, because each sample collects garbage. */
async function measure(probe: RuntimeProbe, work: () => Promise<unknown>): Promise<{ ms: number; bytes: number }> {
  const before = (await probe.now()).isolateBytes;
  const { isolateBytes } = await probe.during(() => work().then(() => ({})), SAMPLE_MS);
  const times: number[] = [];
  while (times.length < REPEATS) {
    const start = performance.now();
    await work();
    times.push(performance.now() - start);
  }
  return { ms: median(times), bytes: Math.max(isolateBytes - before, 0) };
}

export async function measureSizes(): Promise<void> {
  for (const [name, { size, unit, prepare }] of Object.entries(INPUTS)) {
    using probe = await RuntimeProbe.create();
    await using belay = await MeteredBelay.start("local", probe.settings);
    await (
      await prepare(belay, size)
    )();
    const at = async (amount: number): ReturnType<typeof measure> => {
      const cost = await measure(probe, await prepare(belay, amount));
      console.log(`${name} of ${rounded(amount)} ${unit}: ${rounded(cost.ms)} ms, ${rounded(cost.bytes / 1e6)} MB`);
      return cost;
    };
    const [usual, large] = [await at(size), await at(size * FACTOR)];
    expectAtMost(`${name}, growth of time`, large.ms / usual.ms, MOST_GROWTH);
    expectAtMost(`${name}, growth of memory`, large.bytes / Math.max(usual.bytes, LEAST_BYTES), MOST_GROWTH);
  }
  await measureMedia();
}
