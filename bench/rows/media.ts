// Images and PDFs at their limits, by each way in and out of a session. Each case has a server of its own.

import assert from "node:assert/strict";
import { on } from "node:events";
import { setTimeout } from "node:timers/promises";
import { LIMITS } from "../../src/limits.ts";
import type { Call } from "../support/counting-model.ts";
import { MediaSession } from "../support/media-session.ts";
import { pdf, png, SITE, startMediaSite } from "../support/media-site.ts";
import { MeteredBelay } from "../support/metered-belay.ts";
import { RuntimeProbe } from "../support/runtime-probe.ts";
import { expectAtMost } from "../support/verdicts.ts";

/** Three quarters of what Cloudflare gives an isolate. */
const MOST_MB = 96;
const SAMPLE_MS = 20;
const READERS = 8;
const STALL_MS = 3000;
const { parallelThreads } = LIMITS;

interface Case {
  tier?: "local" | "isolate";
  /** What comes before, and is not measured. */
  prepare?: (session: MediaSession) => Promise<unknown>;
  work: (session: MediaSession) => Promise<unknown>;
  /** Those that the session's events must hold afterwards. */
  files: number;
}

const times = <T>(count: number, make: (index: number) => T): T[] => Array.from({ length: count }, (_, at) => make(at));
/** Steps that were all alike would count as being stuck. */
const reads = (count: number, step = 0): Call[] =>
  times(count, () => ({ name: "read", input: { file_path: `${"./".repeat(step)}a.png` } }));
const delegations = times(parallelThreads, (index) => ({ name: "delegate", input: { message: `Subtask ${index}` } }));
const fileBlock = (type: string, media_type: string, bytes: Buffer): object => ({
  type,
  source: { type: "base64", media_type, data: bytes.toString("base64") },
});

const inSubagents = (step: Call[]) => (session: MediaSession) => session.turn([delegations], [step, step]);
const longHistory = (session: MediaSession): Promise<void> => session.turn(times(12, (step) => reads(1, step)));
const byReaders = (read: (session: MediaSession) => Promise<unknown>) => (session: MediaSession) =>
  Promise.all(times(READERS, () => read(session)));

async function followTurn({ belay, id }: MediaSession): Promise<void> {
  const { body } = await belay.request(`sessions/${id}/events/stream?after=start`);
  for await (const chunk of body ?? []) if (Buffer.from(chunk).includes("session.status_idle")) return;
  assert.fail("The stream ended early.");
}

async function followOnSocket({ belay, id }: MediaSession): Promise<void> {
  const socket = await belay.socket(id, "after=start");
  for await (const [data] of on(socket, "message")) if (data.includes("session.status_idle")) break;
  socket.close();
}

/** Twice as many readers each get the start of an answer, and read no further. */
async function stallAt(route: string, { belay, id }: MediaSession): Promise<void> {
  const answers = [];
  while (answers.length < 2 * READERS) answers.push(await belay.request(`sessions/${id}/${route}`));
  await setTimeout(STALL_MS);
  await Promise.all(answers.map(async ({ body }) => body?.cancel()));
}

const CASES: Record<string, Case> = {
  "reads in eight subagents": { work: (session) => session.turn([delegations], [reads(2)]), files: 16 },
  "four reads at once in each": { work: (session) => session.turn([delegations], [reads(4)]), files: 32 },
  "the same on the isolate tier": {
    tier: "isolate",
    work: (session) => session.turn([delegations], [reads(4)]),
    files: 32,
  },
  "24 reads in one reply": { work: (session) => session.turn([reads(24)]), files: 24 },
  "a long history, with compactions": { work: longHistory, files: 12 },
  "web_fetch in eight subagents": {
    work: inSubagents([{ name: "web_fetch", input: { url: `https://${SITE}/a.pdf` } }]),
    files: 16,
  },
  "MCP in eight subagents": {
    work: (session) => session.turn([delegations], [[{ name: "mcp__m__draw", input: {} }]]),
    files: 16,
  },
  "a message with a PDF of 12 MB": {
    work: (session) =>
      session.send({ type: "user.message", content: [fileBlock("document", "application/pdf", pdf(12e6))] }),
    files: 1,
  },
  "a custom tool's result with three images": {
    prepare: (session) => session.turn([[{ name: "ask", input: {} }]]),
    async work(session) {
      const [call] = await Array.fromAsync(session.events({ types: ["agent.custom_tool_use"] }));
      const content = times(3, () => fileBlock("image", "image/png", png()));
      await session.send({ type: "user.custom_tool_result", custom_tool_use_id: call?.id, content });
    },
    files: 3,
  },
  "a fork": {
    prepare: longHistory,
    async work(session) {
      const [idle] = await Array.fromAsync(session.events({ types: ["session.status_idle"] }));
      const body = JSON.stringify({ at: idle?.id });
      await session.belay.request(`belay/sessions/${session.id}/fork`, { method: "POST", body });
    },
    files: 12,
  },
  "the trace, with content": {
    prepare: longHistory,
    work: async ({ belay, id }) => (await belay.request(`belay/sessions/${id}/trace?include=content`)).json(),
    files: 12,
  },
  "eight lists at once": { prepare: longHistory, work: byReaders((session) => session.expectFiles(12)), files: 12 },
  "eight streams at once": {
    work: (session) => Promise.all([byReaders(followTurn)(session), session.turn([reads(4), reads(2)])]),
    files: 6,
  },
  "eight sockets at once": {
    work: (session) => Promise.all([byReaders(followOnSocket)(session), session.turn([reads(4), reads(2)])]),
    files: 6,
  },
  "sixteen lists and sixteen streams that stall": {
    prepare: longHistory,
    work: (session) => Promise.all(["events", "events/stream?after=start"].map((route) => stallAt(route, session))),
    files: 12,
  },
};

export async function measureMedia(): Promise<void> {
  await using site = await startMediaSite();
  for (const [name, { tier = "local", prepare, work, files }] of Object.entries(CASES)) {
    using probe = await RuntimeProbe.create();
    const settings = { ...probe.settings, BELAY_EGRESS_HOSTS: JSON.stringify({ [SITE]: site.url }) };
    await using belay = await MeteredBelay.start(tier, settings);
    const session = await MediaSession.create(belay);
    await prepare?.(session);
    const { isolateBytes } = await probe.during(() => work(session).then(() => ({})), SAMPLE_MS);
    await session.expectFiles(files);
    expectAtMost(`${name}, MB in the isolate`, isolateBytes / 1e6, MOST_MB);
  }
}
