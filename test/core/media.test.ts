import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { filesOf } from "../../src/core/context/content.ts";
import { MediaQuota } from "../../src/core/media/quota.ts";
import { LIMITS } from "../../src/limits.ts";
import { WORKSPACE_ROOT } from "../../src/sandbox/workspace/roots.ts";
import { decodeBlock } from "../../src/wire/anthropic/translate/content.ts";
import { MCP_URL } from "../mcp/server.ts";
import { mcpWorld, use, withDesk } from "../mcp/world.ts";
import { memoryDatabase } from "../support/database.ts";
import { logStore, storeVersion1 } from "../support/log.ts";
import { bash, calls, say } from "../world/model.ts";
import { runUntil, sleep } from "../world/time.ts";
import { message, World } from "../world/world.ts";

const NEVER = new AbortController().signal;
const PNG_START = Buffer.from("89504e470d0a1a0a0000000d494844520000000100000001", "hex");
const png = (bytes: number) => Buffer.concat([PNG_START, Buffer.alloc(bytes - PNG_START.length, "IEND.")]);
const image = (data: string) => ({ type: "image", source: { type: "base64", media_type: "image/png", data } });
const dataOf = (store, file) => Buffer.concat([...store.readFile(file)]).toString();
const threadIn = (request) => Number(request.cacheKey.split("-").at(-1));

describe("a file in the log", () => {
  it("is read back from its place in small pieces, whatever is around it and however its record is stored", async () => {
    const words = fc.string({ unit: fc.constantFrom("é", "😀", "\ud83d", "\\", '"data":"', '"'), maxLength: 4 });
    const data = fc
      .constantFrom(3, 900, 200_000, 1_500_000)
      .map((bytes) => Buffer.alloc(bytes, `${bytes}.`).toString("base64"));
    const block = fc.oneof(
      words.map((text) => ({ type: "text", text })),
      words.map((text) => ({ type: "document", source: { type: "text", data: text } })),
      fc.tuple(words, data).map(([title, data]) => ({ title, type: "document", source: { data, type: "base64" } })),
      data.map(image),
    );
    const check = (content, isOld) => {
      const database = memoryDatabase();
      const store = logStore(database);
      if (isOld) storeVersion1(database, 7, { call: "é", type: "call.finished", content });
      else
        store.insert({
          seq: 7,
          at: 0,
          thread: 0,
          record: { call: "é", type: "call.finished", content: content.map(decodeBlock) },
        });
      const { files } = store.get(7);
      const expected = content.flatMap(({ source }) => (source?.type === "base64" ? source.data : []));
      expect(files.map((file, index) => dataOf(store, file) === expected[index])).toEqual(expected.map(() => true));
      for (const { length } of files.flatMap((file) => [...store.readFile(file)])) {
        expect(length).toBeLessThanOrEqual(LIMITS.filePieceBytes);
      }
    };
    await fc.assert(fc.property(fc.array(block, { maxLength: 5 }), fc.boolean(), check), { numRuns: 40 });
  });

  it("is only named by a history, from a message or a result, and by a fork's too", async () => {
    const world = new World();
    const session = await world.open([calls(["ask", {}])]);
    const data = [png(300_000), png(3000)].map((bytes) => bytes.toString("base64"));
    await session.send({ type: "user.message", content: [image(data[0])] });
    const [call] = (await session.idle("requires_action")).stop_reason.event_ids;
    await session.send({ type: "user.custom_tool_result", custom_tool_use_id: call, content: [image(data[1])] });
    await runUntil(() => world.model.requests.length === 2, "the second request");
    const fork = await session.fork((await session.idle()).id);
    await fork.turn();
    for (const [index, { host }] of [session, fork].entries()) {
      const { messages } = world.model.requests[index + 1];
      expect(JSON.stringify(messages).length).toBeLessThan(1000);
      expect(messages.flatMap(filesOf).map((file) => dataOf(host.parts.log, file))).toEqual(data);
    }
  });
});

describe("the media quota", () => {
  it("is never passed, passes nobody over, and comes back whole", async () => {
    const work = fc.record({ bytes: fc.integer({ min: 1, max: 12 }), aborts: fc.boolean() });
    const check = async (scheduler, works) => {
      const quota = new MediaQuota(10);
      const granted = [];
      let held = 0;
      const all = works.map(async ({ bytes, aborts }, index) => {
        const controller = new AbortController();
        if (aborts) void scheduler.schedule(Promise.resolve()).then(() => controller.abort());
        using lease = quota.lease();
        if (await lease.take(bytes, controller.signal).catch(() => "aborted")) return expect(aborts).toBe(true);
        granted.push(index);
        expect((held += Math.min(bytes, 10))).toBeLessThanOrEqual(10);
        await scheduler.schedule(Promise.resolve());
        held -= Math.min(bytes, 10);
      });
      await scheduler.waitFor(Promise.all(all));
      expect([granted, quota.heldBytes]).toEqual([granted.toSorted((a, b) => a - b), 0]);
    };
    await fc.assert(fc.asyncProperty(fc.scheduler(), fc.array(work, { maxLength: 8 }), check));
  });

  it("gives nothing to work that has ended", async () => {
    const quota = new MediaQuota(10);
    const [first, waiting, late] = [quota.lease(), quota.lease(), quota.lease()];
    await first.take(10, NEVER);
    const wait = waiting.take(1, NEVER);
    for (const lease of [waiting, late, first]) lease[Symbol.dispose]();
    await expect(wait).rejects.toThrow("ended");
    await late.take(1, NEVER);
    expect(quota.heldBytes).toBe(0);
  });
});

/** Eight subagents that each make one reply of calls, whose answers take a second. */
async function readInSubagents(file: Buffer, reply) {
  const world = new World();
  const tasks = calls(...Array(LIMITS.parallelThreads).fill(["delegate", { agent: "worker", message: "Look." }]));
  const primary = [bash("echo"), say("ready"), tasks];
  const script = (request) =>
    (threadIn(request) === 0 ? primary.shift() : request.messages.length === 1 ? reply : null) ?? say("done");
  const session = await world.open(script, { roster: [{ name: "worker" }] });
  await session.turn();
  const { disk, runner } = session.host.sandbox.box;
  disk.writeFile(`${WORKSPACE_ROOT}/a`, file);
  const run = runner.run.bind(runner);
  const open = { now: 0, most: 0 };
  const searchesBegunAt = [];
  runner.run = async (call, options) => {
    if (call.tool === "grep") searchesBegunAt.push(Date.now());
    if (call.tool === "read") open.most = Math.max(open.most, ++open.now);
    await sleep(call.tool === "read" ? 1 : 1000);
    return run(call, options).finally(() => call.tool === "read" && open.now--);
  };
  await session.turn();
  const { log, media } = session.host.parts;
  expect(media.heldBytes).toBe(0);
  const results = [...log.read({ from: 1, types: ["call.finished"] })].filter(({ thread }) => thread > 0);
  return { most: open.most, searchesBegunAt, results };
}

describe("threads", () => {
  const READ = ["read", { file_path: "a" }];

  it("have no more reads on the way than the quota has room for, and all get their images", async () => {
    const { most, results } = await readInSubagents(png(3000), calls(READ, READ));
    expect((most * LIMITS.imageBytes * 4) / 3).toBeLessThanOrEqual(LIMITS.heldMediaBytes);
    expect(results.map(({ record }) => record.content[0].type)).toEqual(Array(16).fill("image"));
  });

  it("do not wait for another's slow search, if its reads were of text", async () => {
    const { searchesBegunAt } = await readInSubagents(
      Buffer.from("text"),
      calls(READ, READ, READ, ["grep", { pattern: "x" }]),
    );
    // Had any waited for another, it would have begun a whole search later.
    expect(searchesBegunAt[LIMITS.parallelThreads - 1] - searchesBegunAt[0]).toBeLessThan(1000);
  });
});

describe.each([
  ["web_fetch", calls(["web_fetch", { url: "https://site.test/" }])],
  ["an MCP call", use("lookup")],
])("%s, while the quota is taken,", (_, reply) => {
  /** The answer is padded with spaces, which come a piece at a time. */
  async function start(paddingBytes: number) {
    const { world, server } = mcpWorld();
    const padded = { bytes: 0 };
    world.web = async (request) => {
      const isMcp = request.url === MCP_URL;
      if (isMcp && !(await request.clone().text()).includes("tools/call")) return server.fetch(request);
      const response = isMcp ? await server.fetch(request) : new Response("Hello");
      const body = await response.bytes();
      const pull = (stream) => {
        if ((padded.bytes += 10_000) <= paddingBytes) return stream.enqueue(Buffer.alloc(10_000, "\n"));
        stream.enqueue(body);
        stream.close();
      };
      return new Response(new ReadableStream({ pull }), response);
    };
    const desk = withDesk();
    const agent = { ...desk.agent, tools: [...desk.agent.tools, { type: "agent_toolset_20260401" }] };
    const session = await world.open([reply], { ...desk, agent });
    const other = session.host.parts.media.lease();
    await other.take(Infinity, NEVER);
    await session.send(message("go"));
    const until = Date.now() + 1000;
    void sleep(1000);
    await runUntil(() => Date.now() >= until, "a second");
    const errors = () =>
      session.host.seen.filter(({ type }) => type.endsWith("tool_result")).map((one) => one.is_error);
    return { session, other, padded, errors };
  }

  it("gets a short answer at once", async () => {
    expect((await start(0)).errors()).toEqual([false]);
  });

  it("leaves a large answer unread until there is room", async () => {
    const { session, other, padded, errors } = await start(600_000);
    expect(padded.bytes).toBeLessThan(1.5 * LIMITS.smallAnswerBytes);
    other[Symbol.dispose]();
    await session.idle();
    expect([errors(), session.host.parts.media.heldBytes]).toEqual([[false], 0]);
  });

  it("can be interrupted in that wait", async () => {
    const { session, other, errors } = await start(600_000);
    await session.send({ type: "user.interrupt" });
    await session.idle();
    other[Symbol.dispose]();
    expect([errors(), session.host.parts.media.heldBytes]).toEqual([[true], 0]);
  });
});
