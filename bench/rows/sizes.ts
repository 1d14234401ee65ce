// The largest inputs, at a size and at ten times that. Then images and PDFs, at their limits.

import assert from "node:assert/strict";
import { randomBytes, randomUUID } from "node:crypto";
import { setTimeout } from "node:timers/promises";
import { Webhook } from "standardwebhooks";
import { MeteredBelay } from "../support/metered-belay.ts";
import { bashCall, lookupCall } from "../support/player.ts";
import { RuntimeProbe } from "../support/runtime-probe.ts";
import { expectAtMost, median, rounded } from "../support/verdicts.ts";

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

const words = (bytes: number): string => "word ".repeat(bytes / 5);

const post = <Answer = { id: string }>(belay: MeteredBelay, path: string, body: object): Promise<Answer> =>
  belay.server.client.post<Answer>(path, { body });

/** The fields of a new session or trigger whose agent has the built-in tools. */
async function setting(belay: MeteredBelay, more: object = {}): Promise<{ agent: string; environment_id: string }> {
  const agent = { name: "bench", model: "compat/wide", tools: [{ type: "agent_toolset_20260401" }], ...more };
  return {
    agent: (await post(belay, "/v1/agents", agent)).id,
    environment_id: (await post(belay, "/v1/environments", { name: randomUUID() })).id,
  };
}

/** Starts a session, and fails unless the command succeeds in it. */
async function firstCommand(belay: MeteredBelay, session: object, command: string): Promise<void> {
  const { id } = await post(belay, "/v1/sessions", session);
  await belay.turn(id, 1, () => bashCall(command));
  await belay.expectResults(id, 1);
}

/** Exports the session, imports it, and returns the new one. */
async function moved(belay: MeteredBelay, id: string): Promise<string> {
  const body = await (await belay.request(`belay/sessions/${id}/export`)).bytes();
  const headers = { "x-api-key": belay.server.apiKey, "content-type": "application/x-tar" };
  const response = await belay.request("belay/sessions/import", { method: "POST", headers, body });
  return ((await response.json()) as { id: string }).id;
}

const INPUTS: Record<string, { size: number; unit: string; prepare: Prepare }> = {
  message: {
    size: 1e6,
    unit: "bytes",
    async prepare(belay, size) {
      const text = words(size);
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
  "export and import of files": {
    size: 9e6,
    unit: "bytes",
    async prepare(belay, size) {
      const [id, body] = [await belay.newSession({ sandbox: true }), randomBytes(size)];
      await belay.request(`belay/sessions/${id}/workspace/file`, { method: "PUT", body });
      return async () => {
        const copy = await belay.request(`belay/sessions/${await moved(belay, id)}/workspace/file`);
        assert(body.equals(await copy.bytes()));
      };
    },
  },
  "export and import of a log": {
    size: 2000,
    unit: "events",
    async prepare(belay, size) {
      const id = await belay.newSession({ model: "compat/narrow" });
      await belay.turn(id, size / EVENTS_A_STEP);
      return async () => belay.expectResults(await moved(belay, id), size / EVENTS_A_STEP);
    },
  },
  "OpenAI message": {
    size: 1e6,
    unit: "bytes",
    async prepare(belay, size) {
      const body = { agent: { model: "compat/wide" }, environment: { type: "none" }, input: words(size) };
      return async () => {
        const asked = Promise.withResolvers<number>();
        belay.model.script = (request) => (asked.resolve(request.body.length), { text: "Done." });
        await post(belay, "/openai/v1/agents/sessions", body);
        assert((await asked.promise) > size);
      };
    },
  },
  "trigger delivery": {
    size: 1e5,
    unit: "bytes",
    async prepare(belay, size) {
      const trigger = { ...(await setting(belay)), name: "bench", instructions: "Look.", source: { type: "webhook" } };
      const { url, secret } = await post<{ url: string; secret: string }>(belay, "/v1/belay/triggers", trigger);
      const body = JSON.stringify({ lines: Array.from({ length: size / 100 }, () => words(95)) });
      const deliver = async (): Promise<void> => {
        const [id, now] = [randomUUID(), new Date()];
        const headers = {
          "webhook-id": id,
          "webhook-timestamp": String(Math.floor(now.getTime() / 1000)),
          "webhook-signature": new Webhook(secret).sign(id, now, body),
        };
        assert((await fetch(url, { method: "POST", headers, body })).ok);
      };
      return () => belay.model.play(0, lookupCall, deliver);
    },
  },
  "search of titles": {
    size: 100,
    unit: "sessions",
    async prepare(belay, size) {
      const { sessions } = belay.server.client.beta;
      const [base, mark] = [await setting(belay), randomUUID()];
      const search = async (): Promise<number> =>
        ((await (await belay.request(`sessions?belay_search=${mark}`)).json()) as { data: unknown[] }).data.length;
      // The oldest is the match, so that a search reads them all.
      for (let at = 0; at < size; at++) await sessions.create({ ...base, title: `Task ${at === 0 ? mark : at}` });
      while ((await search()) === 0) await setTimeout(SAMPLE_MS);
      return async () => assert.equal(await search(), 1);
    },
  },
  "memory store": {
    size: 200,
    unit: "memories",
    async prepare(belay, size) {
      const { id } = await post(belay, "/v1/memory_stores", { name: "notes" });
      for (let at = 0; at < size; at++)
        await post(belay, `/v1/memory_stores/${id}/memories`, { path: `/${at}.md`, content: at + words(4000) });
      const session = { ...(await setting(belay)), resources: [{ type: "memory_store", memory_store_id: id }] };
      return () => firstCommand(belay, session, `test $(ls /mnt/memory/notes | wc -l) = ${size}`);
    },
  },
  skill: {
    size: 1.5e6,
    unit: "bytes",
    async prepare(belay, size) {
      const manifest = new File(["---\nname: big\ndescription: Large.\n---\n"], "big/SKILL.md");
      const files = [manifest, new File([randomBytes(size)], "big/data")];
      return async () => {
        const { id } = await belay.server.client.beta.skills.create({ files });
        const session = await setting(belay, { skills: [{ type: "custom", skill_id: id }] });
        await firstCommand(belay, session, `test $(wc -c < /mnt/skills/big/data) = ${size}`);
      };
    },
  },
};

/** Memory has runs of its own, because each sample collects garbage. The samples of one run can miss a short peak. */
async function measure(probe: RuntimeProbe, work: () => Promise<unknown>): Promise<{ ms: number; bytes: number }> {
  const times: number[] = [];
  let bytes = 0;
  while (times.length < REPEATS) {
    const before = (await probe.now()).isolateBytes;
    const { isolateBytes } = await probe.during(() => work().then(() => ({})), SAMPLE_MS);
    bytes = Math.max(bytes, isolateBytes - before);
    const start = performance.now();
    await work();
    times.push(performance.now() - start);
  }
  return { ms: median(times), bytes };
}

/** With `SIZES_ONLY`, only the inputs whose names match that pattern. */
export async function measureSizes(): Promise<void> {
  const only = new RegExp(process.env.SIZES_ONLY ?? "");
  for (const [name, { size, unit, prepare }] of Object.entries(INPUTS)) {
    if (!only.test(name)) continue;
    using probe = await RuntimeProbe.create();
    await using belay = await MeteredBelay.start("local", { ...probe.settings, BELAY_VAULT_KEY: randomUUID() });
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
}
