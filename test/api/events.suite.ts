import { env } from "cloudflare:workers";
import { describe, expect, it, vi } from "vitest";
import { newId } from "../../src/core/ids.ts";
import { LIMITS } from "../../src/limits.ts";
import { SessionEvent } from "../../src/wire/anthropic/schemas/events.ts";
import { busySession, history, newSession, send, turn, untilIdle } from "./feeds.ts";
import { INTERRUPT, message, PATIENT, textBlocks, TOOLSET, typesOf } from "./inputs.ts";
import { call, clientWith, expectRefusal, keyed, sessions } from "./support.ts";

const userTexts = async (id) => (await history(id, { types: ["user.message"] })).map(({ content }) => content[0].text);

describe("sending events", () => {
  it("takes and lists text that is as large as a request may be, in any script", async () => {
    const id = await newSession();
    const texts = [7e6, LIMITS.requestBodyBytes - 1000].map((length) => "—".padEnd(length, "a"));
    for (const text of texts) await turn(id, text);
    expect((await userTexts(id)).map((text, index) => text === texts[index])).toEqual([true, true]);
  });

  it("logs a turn in the order that clients expect, as the schema describes it", async () => {
    const id = await newSession([TOOLSET]);
    const { data } = await send(id, message("$ echo hi"));
    await untilIdle(id);
    const events = await history(id);
    expect(typesOf(events)).toEqual([
      "user.message",
      "session.status_running",
      "span.model_request_start",
      "agent.message",
      "agent.tool_use",
      "span.model_request_end",
      "agent.tool_result",
      "span.model_request_start",
      "agent.message",
      "span.model_request_end",
      "session.usage",
      "session.status_idle",
    ]);
    expect(data).toEqual([events[0]]);
    expect(events[6]).toMatchObject({ tool_use_id: events[4].id, is_error: false });
    expect(events.at(-1).stop_reason).toEqual({ type: "end_turn" });

    const all = await history(id, { include: "belay" });
    expect(all.map((event) => SessionEvent.parse(event))).toEqual(all);
    expect(typesOf(all)).toContain("belay.sandbox_started");
    expect(all.filter(({ type }) => !type.startsWith("belay."))).toEqual(events);
  });

  it("queues a message during a turn, and lists it once, where the model read it", async () => {
    const id = await busySession();
    const [queued] = (await send(id, message("$ echo next"))).data;
    expect(queued.processed_at).toBeNull();
    expect((await history(id)).at(-1)).toEqual(queued);

    await send(id, INTERRUPT);
    await untilIdle(id);
    const events = await history(id, { types: ["user.message", "user.interrupt", "agent.tool_result"] });
    expect(events).toMatchObject([
      { type: "user.message" },
      { type: "user.interrupt" },
      { type: "agent.tool_result", is_error: true },
      { ...queued, processed_at: expect.any(String) },
      { type: "agent.tool_result", is_error: false },
    ]);
  });

  it("logs an interrupt of an idle session, and starts nothing", async () => {
    const id = await newSession();
    await send(id, INTERRUPT);
    expect([typesOf(await history(id)), (await sessions.retrieve(id)).status]).toEqual([["user.interrupt"], "idle"]);
  });

  it.each([
    [[], "events: "],
    [[message(" ")], "events[0].content: must hold"],
    [[{ ...message("a"), contnet: [] }], "events[0].contnet: is not a known field"],
    [[{ type: "user.other" }], "events[0].type: is not supported"],
    [[{ type: "system.message", content: textBlocks("a") }], "events[0]: a system.message must come last"],
    [[message("a"), { type: "user.custom_tool_result", custom_tool_use_id: "x" }], "events[1].custom_tool_use_id"],
  ])("refuses a whole batch for one bad event (%#)", async (events, problem) => {
    const id = await newSession();
    await expectRefusal(send(id, ...events), 400, problem);
    expect(await history(id)).toEqual([]);
  });

  it("refuses a body with tens of thousands of problems", async () => {
    const content = Array(LIMITS.contentBlocks).fill({ type: "search_result", content: [1] });
    const result = { type: "user.custom_tool_result", custom_tool_use_id: "x", content };
    await expectRefusal(
      send(await newSession(), ...Array(LIMITS.requestEvents - 2).fill(result)),
      400,
      "events[0].content[0].source: is required",
    );
  });

  it("refuses an unknown or archived session", async () => {
    await expectRefusal(send(newId("sesn"), message("a")), 404, "no session");
    await expectRefusal(history(newId("sesn")), 404, "no session");
    const id = await newSession();
    await sessions.archive(id);
    await expectRefusal(send(id, message("a")), 409, "archived");
  });

  it("row too big for DO SQLite: keeps messages of several MB exactly, and pages them by size", async () => {
    const id = await newSession();
    const texts = ["😀\0\ud800é".repeat(300_000), "a".repeat(LIMITS.pageBytes)];
    for (const text of texts) await turn(id, text);
    expect((await userTexts(id)).map((text, index) => text === texts[index])).toEqual([true, true]);
    const firstPage = await sessions.events.list(id);
    expect([firstPage.data.at(-1).type, firstPage.hasNextPage()]).toEqual(["session.status_idle", true]);
    expect(await history(id, { types: ["agent.message"] })).toHaveLength(2);
  });
});

describe("repeated sends", () => {
  it("carries out a keyed send once, even when its twins arrive together", async () => {
    const id = await newSession();
    const attempt = (text) => sessions.events.send(id, { events: [message(text)] }, keyed("k"));
    const answers = await Promise.all([attempt("a"), attempt("a"), attempt("a")]);
    await untilIdle(id);
    expect([...answers, await attempt("a")]).toEqual(Array(4).fill(answers[0]));
    await expectRefusal(attempt("b"), 409, "different request");
    expect(await userTexts(id)).toEqual(["a"]);
  });

  it("recognises the SDK's retry of a send whose answer was lost, but not a second send", async () => {
    const id = await newSession();
    let tries = 0;
    const fetch = async (url, init) => {
      const response = await call(url, init);
      return tries++ === 0 ? new Response(null, { status: 502, headers: { "retry-after-ms": "1" } }) : response;
    };
    const { events } = clientWith({ fetch, maxRetries: 1 }).beta.sessions;
    await events.send(id, { events: [message("continue")] });
    expect([tries, await userTexts(id)]).toEqual([2, ["continue"]]);
    await events.send(id, { events: [message("continue")] });
    await untilIdle(id);
    expect(await userTexts(id)).toEqual(["continue", "continue"]);
  });
});

describe("listing events", () => {
  it("gives the same events at any page size, in either order", async () => {
    const id = await newSession([TOOLSET]);
    await turn(id, "$ echo a");
    const events = await history(id);
    for (const limit of [1, 2, 5, events.length]) {
      expect(await history(id, { limit })).toEqual(events);
      expect(await history(id, { limit, order: "desc" })).toEqual(events.toReversed());
    }
    expect((await sessions.events.list(id, { limit: events.length })).next_page).toBeNull();
  });

  it("filters by type and by time, across pages", async () => {
    const id = await newSession();
    for (const text of ["a", "b", "c"]) await turn(id, text);
    const events = await history(id);
    const types = ["user.message", "session.status_idle", "agent.mcp_tool_use"];
    expect(await history(id, { types, limit: 2 })).toEqual(events.filter(({ type }) => types.includes(type)));

    const time = events.filter(({ type }) => type === "user.message")[1].processed_at;
    const bounds = { gt: (at) => at > time, gte: (at) => at >= time, lt: (at) => at < time, lte: (at) => at <= time };
    for (const [name, fits] of Object.entries(bounds)) {
      const expected = events.filter((event) => fits(event.processed_at));
      const query = { [`created_at[${name}]`]: time, limit: 4 };
      expect(await history(id, query)).toEqual(expected);
      expect(await history(id, { ...query, order: "desc" })).toEqual(expected.toReversed());
    }
  });

  it.each([{ page: "nonsense" }, { limit: LIMITS.pageEvents + 1 }, { order: "up" }, { include: "all" }])(
    "refuses %o",
    async (query) => {
      await expectRefusal(history(await newSession(), query), 400, `${Object.keys(query)[0]}: `);
    },
  );
});

describe("a D1 outage", () => {
  it("does not stop a running turn, and the index catches up afterwards", async () => {
    const id = await busySession();
    const listedStatus = async () => (await sessions.list()).data.find((session) => session.id === id)?.status;
    await expect.poll(listedStatus, PATIENT).toBe("running");

    const warnings = vi.spyOn(console, "warn").mockImplementation(() => {});
    vi.spyOn(console, "error").mockImplementation(() => {});
    const outage = vi.spyOn(Object.getPrototypeOf(env.DB), "batch").mockRejectedValue(new Error("D1_ERROR: down"));
    await send(id, INTERRUPT, message("$ echo still-working"));
    await untilIdle(id);
    expect((await history(id, { types: ["agent.tool_result"] })).at(-1).content[0].text).toContain("still-working");
    await expectRefusal(sessions.list(), 503, "D1");
    await expect.poll(() => warnings.mock.calls.join(), PATIENT).toContain("session_index");

    outage.mockRestore();
    await expect.poll(listedStatus, PATIENT).toBe("idle");
  });
});
