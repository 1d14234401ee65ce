import { describe, expect, it, vi } from "vitest";
import { traceResponse } from "../../src/features/trace/read.ts";
import { LIMITS } from "../../src/limits.ts";
import { listEvents } from "../../src/wire/anthropic/events/list.ts";
import { listCheckpoints } from "../../src/wire/belay/checkpoint-lists.ts";
import { bash, calls, say } from "../world/model.ts";
import { message, World } from "../world/world.ts";

const ALL = { limit: 1000, order: "asc", includeBelay: true, thread: "all" };
const QUIET = { type: "session.steady" };
const IMAGE = { type: "image", mediaType: "image/png", data: "A".repeat(3_000_000) };
const SEVERAL = 14;

/** Counts what the log hands out from now on. */
function meter(log) {
  const seen = { entries: 0, bytes: 0 };
  const read = log.read.bind(log);
  vi.spyOn(log, "read").mockImplementation(function* (range) {
    for (const entry of read(range)) {
      seen.entries++;
      seen.bytes += entry.bytes;
      yield entry;
    }
  });
  return () => {
    const since = { ...seen };
    Object.assign(seen, { entries: 0, bytes: 0 });
    return since;
  };
}

function* pagesOf(list, log, query) {
  for (let page; page !== null;) {
    const answer = list(log, { ...query, page });
    yield answer.data;
    page = answer.next_page;
  }
}

/** A turn that changes a file, more entries than two scans take, and another such turn. */
async function longLog() {
  const session = await new World().open([bash("append f a"), say("one"), bash("append f b"), say("two")]);
  await session.turn();
  const { log } = session.host.parts;
  log.append(Array(2 * LIMITS.scanEntries).fill(QUIET));
  await session.turn();
  return log;
}

async function logOfImages() {
  const session = await new World().open([calls(...Array(SEVERAL).fill(["ask", {}]))]);
  await session.turn("go", "requires_action");
  const { log } = session.host.parts;
  for (const { id } of log.state.threads[0].calls) {
    log.append([{ type: "call.finished", call: id, by: "client", content: [IMAGE], isError: false }]);
  }
  return log;
}

describe.each(["asc", "desc"])("a list in the order %s", (order) => {
  it("looks through only so many entries for a page, and its pages still have every match", async () => {
    const log = await longLog();
    const since = meter(log);
    const texts = [];
    for (const data of pagesOf(listEvents, log, { ...ALL, order, types: ["agent.message"] })) {
      expect(since().entries).toBeLessThanOrEqual(LIMITS.scanEntries);
      texts.push(data.map(({ content }) => content[0].text));
    }
    expect(order === "asc" ? texts : texts.toReversed()).toEqual([["one"], [], ["two"]]);
    expect([...pagesOf(listCheckpoints, log, { order, limit: 100 })].map(({ length }) => length)).toEqual([1, 0, 1]);
  });

  it("looks through only so many bytes, and reads no files that its types rule out", async () => {
    const log = await logOfImages();
    const since = meter(log);
    for (const data of pagesOf(listEvents, log, { ...ALL, order, types: ["agent.mcp_tool_result"] })) {
      expect(data).toEqual([]);
      expect(since().bytes).toBeLessThan(LIMITS.scanBytes + 2 * IMAGE.data.length);
    }
    expect(listEvents(log, { ...ALL, order, types: ["session.status_idle"] })).toMatchObject({ next_page: null });
    expect(since().bytes).toBeLessThan(IMAGE.data.length);
  });

  it("goes straight to its times, and gives by type, thread or time what the whole list has", async () => {
    const world = new World();
    const replies = [calls(["delegate", { agent: "worker", message: "Work." }], ["ask", {}]), bash("sleep 100")];
    const session = await world.open(replies, { roster: [{ name: "worker" }] });
    const [call] = (await session.turn("go", "requires_action")).stop_reason.event_ids;
    const result = { type: "user.custom_tool_result", custom_tool_use_id: call, content: [] };
    await session.send(message("queued"), { ...message("rule"), type: "system.message" }, result);
    await session.saw("system.message");
    await session.rest();
    const { log } = session.host.parts;
    const list = (query) => [...pagesOf(listEvents, log, { ...ALL, order, limit: 3, ...query })].flat();
    const all = list({});
    for (const type of new Set(all.map((event) => event.type))) {
      expect(list({ types: [type] })).toEqual(all.filter((event) => event.type === type));
    }
    const thread = all.find(({ type }) => type === "session.thread_created").session_thread_id;
    expect(list({ thread })).toEqual(all.filter((event) => event.session_thread_id === thread));

    const since = meter(log);
    const timeOf = (event) => Date.parse(event.processed_at);
    for (const time of new Set(all.map(timeOf))) {
      expect(list({ since: time, until: time })).toEqual(all.filter((event) => timeOf(event) === time));
    }
    since();
    expect([list({ since: log.state.at + 1 }), list({ until: 1 }), since().entries]).toEqual([[], [], 0]);
  });
});

it("a trace reads only so many bytes for each piece that it sends", async () => {
  const log = await logOfImages();
  const pieces = await Array.fromAsync(traceResponse(log, { content: true }).body);
  const { length } = IMAGE.data;
  expect(pieces.length).toBeGreaterThan((SEVERAL * length) / (LIMITS.scanBytes + length));
  expect(JSON.stringify(JSON.parse(Buffer.concat(pieces).toString())).split("[image/png]")).toHaveLength(SEVERAL + 1);
});
