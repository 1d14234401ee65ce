import { describe, expect, it } from "vitest";
import { LIMITS } from "../../src/limits.ts";
import { bash, calls, fail, HANG, say } from "../world/model.ts";
import { finish, runUntil, sleep } from "../world/time.ts";
import { budgetOf, message, toolsWith, World } from "../world/world.ts";
import { expectLedger, outline, traceOf } from "./support.ts";

const named = (spans, name) => spans.filter((span) => span.name === name);
const SUBAGENT = { roster: [{ name: "helper" }] };

describe("spans", () => {
  it("shows retries, commands, requests, checkpoints and restores, over all turns", async () => {
    const world = new World();
    const script = [fail(), bash("append a x; post https://site.test/p?q=1"), say("one"), bash("get https://no.test/")];
    const session = await world.open(script);
    await session.turn();
    await session.rest();
    await session.turn("more");
    await session.rest();

    const spans = await traceOf(session);
    expect(outline(spans)).toEqual([
      "session",
      "  invoke_agent a",
      "    chat demo: error",
      "    retry: model_overloaded_error",
      "    chat demo",
      "    sandbox start",
      "    execute_tool bash",
      "      command",
      "        POST",
      "        checkpoint",
      "    chat demo",
      "  sandbox stop",
      "  invoke_agent a",
      "    chat demo",
      "    sandbox start",
      "    restore",
      "    execute_tool bash: tool_error",
      "      command: tool_error",
      "        GET: refused",
      "    chat demo",
      "  sandbox stop",
    ]);
    expect(named(spans, "chat demo").map((span) => span["belay.attempt"])).toEqual([1, 2, 1, 1, 1]);
    expect(named(spans, "POST")).toMatchObject([
      { kind: 3, "http.request.method": "POST", "url.full": "https://site.test/p", "server.port": 443 },
    ]);
    expect(named(spans, "execute_tool bash")[0]["belay.event_id"]).toBe((await session.events("agent.tool_use"))[0].id);
  });

  it("times the wait for an approval, within one turn", async () => {
    const session = await new World().open([bash("echo a")], { agent: { tools: toolsWith("always_ask") } });
    const idle = await session.turn("go", "requires_action");
    expect(outline(await traceOf(session)).slice(-2)).toEqual(["    execute_tool bash: open", "      approval: open"]);
    await finish(sleep(60_000));
    await session.send({ type: "user.tool_confirmation", tool_use_id: idle.stop_reason.event_ids[0], result: "deny" });
    const [decision] = await session.events("user.tool_confirmation");
    await session.rest();

    const spans = await traceOf(session);
    expect(named(spans, "invoke_agent a")).toMatchObject([{ "belay.stop_reason": "end_turn" }]);
    expect(named(spans, "approval")).toMatchObject([
      { end: Date.parse(decision.processed_at), "belay.approval.result": "deny", "belay.approval.by": "admin" },
    ]);
    expect(named(spans, "execute_tool bash")[0]["error.type"]).toBe("denied");
  });

  it.each([
    ["an interrupt", (session) => session.send({ type: "user.interrupt" })],
    ["a rewind", async (session) => session.rewind((await session.events("user.message"))[0].id)],
  ])("ends a subagent's wait for approval, and both turns, at %s", async (_, end) => {
    const script = [calls(["delegate", { message: "help" }]), bash("echo a")];
    const agent = { tools: toolsWith("always_ask") };
    const session = await new World().open(script, { agent, roster: [{ name: "helper", ...agent }] });
    await session.turn("go", "requires_action");
    await end(session);
    await session.rest();
    expect(outline(await traceOf(session)).filter((line) => line.endsWith("open"))).toEqual([]);
  });

  it("begins the trace of a fork of a fork at the second fork", async () => {
    const session = await new World().open([]);
    const fork = await session.fork((await session.turn()).id);
    const second = await fork.fork((await fork.turn()).id);
    expect(outline(await traceOf(second))).toEqual(["session"]);
  });

  it("shows each run of a command whose sandbox died, and the object's recovery", async () => {
    const world = new World();
    const session = await world.open([bash("report now; sleep 5000")]);
    let runs = 0;
    world.onReport = (host) => (++runs === 1 ? host.sandbox.box.end() : host.kill());
    await session.turn();
    const lines = outline(await traceOf(session)).map((line) => line.trim());
    expect(lines.filter((line) => /command|lost|recovery/.test(line))).toEqual([
      "sandbox lost: sandbox_lost",
      "recovery",
      "command: sandbox_lost",
      "command",
    ]);
  });

  it("puts a subagent's turn inside the call that delegated to it", async () => {
    const script = [calls(["delegate", { message: "help" }]), bash("echo a")];
    const session = await new World().open(script, SUBAGENT);
    await session.turn();
    expect(outline(await traceOf(session)).join("\n")).toContain(
      ["    execute_tool delegate", "      invoke_agent helper", "        chat demo"].join("\n"),
    );
  });

  it("joins the changes that one save of memory covers, and says why it refused a file", async () => {
    const session = await new World().open([]);
    const { log } = session.host.parts;
    const changed = { type: "memory.changed", layers: { before: [], after: [] } };
    log.transaction(() => {
      const change = log.append([changed, changed]);
      log.append([{ type: "memory.saved", change, refused: ["a"], problem: "It is too large." }]);
    });
    expect(named(await traceOf(session), "memory save")).toMatchObject([
      { "belay.memory.refused_files": 1, status: { code: 2, message: "It is too large." } },
    ]);
  });

  it("has content only on request, and cut to size", async () => {
    const script = [bash("echo private-output; get https://site.test/?private-query"), say("private-".repeat(9000))];
    const session = await new World().open(script);
    await session.turn("private-question");
    await session.rest();
    expect(JSON.stringify(await traceOf(session))).not.toContain("private");

    const spans = await traceOf(session, true);
    expect(JSON.parse(named(spans, "invoke_agent a")[0]["gen_ai.input.messages"])).toEqual([
      { role: "user", parts: [{ type: "text", content: "private-question" }] },
    ]);
    const [call] = named(spans, "execute_tool bash");
    expect(JSON.parse(call["gen_ai.tool.call.arguments"]).command).toContain("echo");
    expect(call["gen_ai.tool.call.result"]).toContain("private-output");
    expect(named(spans, "GET")[0]["url.full"]).toContain("?private-query");
    const [reply] = JSON.parse(named(spans, "chat demo")[1]["gen_ai.output.messages"]);
    expect(reply.parts[0].content.length).toBeLessThanOrEqual(LIMITS.traceTextChars);
  });

  it("reads a long log only as fast as the client reads its trace", async () => {
    const session = await new World().open([]);
    const { log } = session.host.parts;
    const request = { method: "GET", url: "https://site.test/", safe: true, refusal: null };
    const batch = { type: "requests.made", generation: null, requests: Array(20).fill(request) };
    log.append(Array(300).fill(batch));
    const read = log.read.bind(log);
    let entries = 0;
    log.read = (range) => read(range).map((entry) => (entries++, entry));

    const reader = (await session.call("readTrace", { content: false })).body.getReader();
    const pieces = [(await reader.read()).value];
    expect(entries).toBeLessThan(200);
    for (let next; !(next = await reader.read()).done;) pieces.push(next.value);
    expect(Math.max(...pieces.map(({ length }) => length))).toBeLessThan(LIMITS.traceBatchChars + 1000);
    expect(JSON.parse(Buffer.concat(pieces)).resourceSpans[0].scopeSpans[0].spans).toHaveLength(6001);
  });
});

it("usage is not counted twice: the sum over all spans equals the ledger", async () => {
  const world = new World();
  world.model.windowTokens = 20_000;
  let count = 0;
  const usage = () => ({ input: ++count, output: 3 * count, cacheRead: 7, cacheWrite: 11 });
  const steps = [
    () => fail({ usage: usage() }),
    () => HANG,
    () => ({ ...calls(["delegate", { message: "help" }]), usage: usage() }),
    () => ({ ...say("helped"), usage: usage() }),
  ];
  const script = () => steps.shift()?.() ?? { ...say("word ".repeat(2000)), usage: usage() };
  const session = await world.open(script, { ...SUBAGENT, budget: budgetOf(1_000_000) });
  const check = async (which) => {
    const spans = await traceOf(which);
    expectLedger(spans, (await which.call("retrieve")).usage);
    return spans;
  };

  await session.send(message("go"));
  await runUntil(() => world.model.requests.length === 2);
  session.host.kill();
  const first = await session.idle();
  await session.turn("word ".repeat(13_000));
  const last = await session.turn("word ".repeat(5000));
  const fork = await session.fork(last.id);
  await session.rewind(first.id);
  await session.turn();

  const spans = await check(session);
  expect(named(spans, "chat demo")).toHaveLength(world.model.requests.length);
  expect(outline(spans).map((line) => line.trim())).toEqual(
    expect.arrayContaining(["chat demo: error", "chat demo: crash", "compaction", "invoke_agent helper", "rewind"]),
  );
  expect(spans.some((span) => span["belay.assumed_tokens"] > 0)).toBe(true);

  expect(outline(await check(fork))).toEqual(["session"]);
  await fork.turn();
  const [root, parentRoot] = [named(await check(fork), "session")[0], named(spans, "session")[0]];
  expect(root.links).toEqual([{ traceId: parentRoot.traceId, spanId: parentRoot.spanId }]);
  expect(root.traceId).not.toBe(parentRoot.traceId);
});
