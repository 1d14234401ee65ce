import { describe, expect, it } from "vitest";
import { bash, call, sessionHandle, textOf } from "../e2e/support.ts";
import {
  all,
  api,
  CANCEL,
  clientOf,
  HOSTED,
  itemsOf,
  LOOKUP,
  open,
  reaches,
  rig,
  said,
  send,
  short,
  turn,
  turnsOf,
} from "./support.ts";

describe("a session", () => {
  it("ends no frame of a stream without data, which Python's SDK would fail to parse", async () => {
    const text = await (await open([{ text: "Hi." }], {}, { input: "hi", stream: true }).asResponse()).text();
    expect(text).toContain(": ping\n");
    const ended = text.split("\n\n").slice(0, -1);
    expect(ended.filter((frame) => !/^data: /m.test(frame))).toEqual([]);
  });

  it("streams its first turn from its creation, and ends that stream", async () => {
    const events = await all(
      await open([{ text: ["Hel", "lo."] }, { text: "Again." }], {}, { input: "hi", stream: true }),
    );
    expect([...new Set(events.map(short))]).toEqual([
      "created",
      "turn.created",
      "turn.item.added",
      "in_progress",
      "turn.in_progress",
      "turn.content_part.added",
      "turn.output_text.delta",
      "turn.output_text.done",
      "turn.content_part.done",
      "turn.item.done",
      "turn.completed",
      "idle",
    ]);
    expect(events.map(({ delta }) => delta ?? "").join("")).toBe("Hello.");
    expect(new Set(events.map(({ event_id }) => event_id)).size).toBe(events.length);
    expect(rig.model.requests[0].body.tools ?? []).toEqual([]);

    const { id } = events[0].session;
    expect((await turn(id)).result.output_text).toBe("Again.");
    const turns = await turnsOf(id);
    expect(turns).toMatchObject([{ id: events[1].turn_id, status: "completed" }, { status: "completed" }]);
    expect(await all(api().sessions.turns.list(id, { limit: 1 }))).toEqual(turns.toReversed());
    expect(await api().sessions.turns.retrieve(turns[0].id, { session_id: id })).toEqual(events.at(-2).turn);
    expect(await all(api().sessions.turns.items.list(turns[1].id, { session_id: id, limit: 1 }))).toHaveLength(2);
    expect((await api().sessions.list({ limit: 1 })).data[0]).toMatchObject({ id, environment: { type: "none" } });
    expect(await api().sessions.delete(id)).toEqual({ object: "agent.session.deleted", id, deleted: true });
  });

  it("runs commands and functions, and lists the items that it streamed", async () => {
    const script = [
      { reasoning: "Look first.", text: "Let me look.", ...bash("echo 42; exit 3") },
      call("nothing", {}),
      call("lookup", { item: "tea" }),
      { text: "3.50" },
    ];
    const { id } = await open(script, { tools: [LOOKUP] }, { environment: HOSTED });
    const { events, result } = await turn(id, { toolHandlers: { lookup: ({ item }) => `${item} costs 3.50` } });
    expect(result.output_text).toBe("3.50");
    const items = await itemsOf(id);
    expect(items).toMatchObject([
      { role: "user" },
      { type: "reasoning", summary: [{ text: "Look first." }] },
      { phase: "commentary" },
      { type: "command_execution", status: "failed", exit_code: 3, output: expect.stringContaining("42") },
      { type: "function_call", status: "completed", arguments: { item: "tea" } },
      { type: "function_call_output", output: "tea costs 3.50" },
      { phase: "final_answer" },
    ]);
    const done = events.filter((event) => short(event) === "turn.item.done");
    expect(done.map(({ item }) => item)).toEqual([1, 2, 3, 4, 6].map((index) => items[index]));
    expect(done.map(({ output_index }) => output_index)).toEqual([1, 0, 2, 3, 4]);
  });

  it("asks once for each of several functions", async () => {
    const calls = ["a", "b"].map((item) => ({ name: "lookup", input: { item } }));
    const asked = [];
    const stream = await open([{ calls }, { text: "done" }], { tools: [LOOKUP] }, { input: "go", stream: true });
    for await (const event of stream as AsyncIterable<unknown>) {
      if (short(event) !== "requires_action") continue;
      expect(await api().sessions.retrieve(event.session.id)).toMatchObject({
        required_actions: event.session.required_actions,
      });
      for (const { call_id, turn_id, arguments: input } of event.session.required_actions) {
        asked.push(input.item);
        await send(event.session.id, {
          type: "agent.session.input.tool_result",
          call_id,
          turn_id,
          success: false,
          error: "no",
        });
      }
    }
    expect(asked).toEqual(["a", "b"]);
  });

  it("shows a function only once it is approved", async () => {
    const tool = {
      type: "custom",
      name: "pay",
      description: "",
      input_schema: { type: "object" },
      permission_policy: { type: "always_ask" },
    };
    const session = await rig.open([call("pay", {}), { text: "done" }], {}, {}, { tools: [tool] });
    let paid = 0;
    const running = turn(session.id, { toolHandlers: { pay: () => String(++paid) } });
    await reaches(session.id, "requires_action");
    expect([paid, (await itemsOf(session.id)).length]).toEqual([0, 1]);
    const [{ id }] = await session.events("agent.custom_tool_use");
    await session.send({ type: "user.tool_confirmation", tool_use_id: id, result: "allow" });
    expect([(await running).result.output_text, paid]).toEqual(["done", 1]);
    expect((await itemsOf(session.id))[1]).toMatchObject({ type: "function_call", status: "completed" });
  });

  it("takes a message into the open turn, and after a cancel into the next", async () => {
    const script = (_, index) => (index < 2 ? call("lookup", { index }) : { text: "done" });
    const { id } = await open(script, { tools: [LOOKUP] }, { input: "one" });
    await reaches(id, "requires_action");
    const [{ call_id, turn_id }] = (await api().sessions.retrieve(id)).required_actions;
    await send(id, said("two"), { type: "agent.session.input.tool_result", call_id, turn_id, success: true });
    await reaches(id, "requires_action");
    await send(id, CANCEL, said("three"));
    await reaches(id, "idle");
    const turns = await turnsOf(id);
    expect(turns.map(({ status }) => status)).toEqual(["cancelled", "completed"]);
    expect(await all(api().sessions.turns.list(id))).toEqual(turns.toReversed());
    const messages = (await itemsOf(id)).filter(({ role }) => role === "user");
    expect(messages.map((item) => [textOf(item), item.turn_id])).toEqual([
      ["one", turn_id],
      ["two", turn_id],
      ["three", turns[1].id],
    ]);
  });

  it("fails a turn, and stays usable", async () => {
    const { id } = await open(() => ({ text: "", stop: "refusal" }));
    expect((await turn(id)).events.slice(-2).map(short)).toEqual(["turn.failed", "idle"]);
  });

  it("keeps a stream across a kill of its object, and can be forked and rewound", async () => {
    const { id } = await open([bash("echo once >> log; sleep 2"), { text: "done" }], {}, { environment: HOSTED });
    const session = sessionHandle(rig.belay, id);
    const stream = api().sessions.stream(id, { input: "go" }).withResultCollection();
    const events = [];
    for await (const event of stream) {
      events.push(event);
      if (short(event) === "turn.item.added" && event.item.command)
        expect((await session.post("faults", { kill: "harness" })).ok).toBe(true);
    }
    expect((await stream.finalResult()).output_text).toBe("done");
    expect(await session.events("belay.recovery")).not.toEqual([]);
    expect(events.filter((event) => short(event) === "turn.item.done")).toHaveLength(2);
    expect(await session.file("log")).toBe("once\n");

    const at = (await session.events()).at(-1).id;
    const fork = await (await session.post("fork", { at })).json();
    expect((await itemsOf(fork.id)).map(({ type }) => type)).toEqual(["message", "command_execution", "message"]);
    rig.model.script = () => ({ text: "more" });
    expect((await turn(fork.id)).result.output_text).toBe("more");
    await turn(id);
    await session.post("rewind", { to: at });
    expect([(await itemsOf(id)).length, (await turnsOf(id)).length]).toEqual([3, 1]);
  });

  it("ends a message that a kill cuts off, and repeats none of its text", async () => {
    const { id } = await open((_, index) => (index === 0 ? { text: "Cut ", stall: true } : { text: ["Who", "le."] }));
    const events = [];
    for await (const event of api().sessions.stream(id, { input: "go" })) {
      events.push(event);
      if (event.delta === "Cut ") await sessionHandle(rig.belay, id).post("faults", { kill: "harness" });
    }
    const items = (type) => events.filter((event) => short(event) === type && event.item.role === "assistant");
    const [added, done] = [items("turn.item.added"), items("turn.item.done")];
    expect(done.map(({ item }) => [item.id, item.status])).toEqual([
      [added[0].item.id, "incomplete"],
      [added[1].item.id, "completed"],
    ]);
    expect([added.length, events.map(({ delta }) => delta ?? "").join("")]).toEqual([2, "Cut Whole."]);
  });

  it("stops at its spending limit, and goes on when that is raised", async () => {
    const { id } = await open(() => ({ text: "done" }), {}, { spend_control: { limit: 1 } });
    const { events } = await turn(id, { input: "word ".repeat(20_000) });
    expect(events.slice(-2)).toMatchObject([
      { turn: { error: { code: "session_budget_exceeded" } } },
      { session: { status: "budget_reached" } },
    ]);
    expect(await api().sessions.update(id, { spend_control: { limit: 900 } })).toMatchObject({
      spend_control: { limit: 900 },
    });
    await reaches(id, "idle");
    expect((await turnsOf(id)).map(({ status }) => status)).toEqual(["failed", "completed"]);
  });

  it("gives back an image that it was sent", async () => {
    const image_url =
      "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
    const content = [{ type: "input_image", image_url }];
    const { id } = await open([{ text: "A dot." }]);
    const { events } = await turn(id, { input: [{ role: "user", content }] });
    expect([events[1].item.content, (await itemsOf(id))[0].content]).toEqual([content, content]);
  });

  it("has subagents with turns and items of their own", async () => {
    const script = (_, index) =>
      [call("delegate", { message: "count", name: "counter" }), { text: "seven" }, { text: "It is 7." }][index];
    const { id: session_id } = await open(script, { multi_agent: { enabled: true } });
    const { events, result } = await turn(session_id);
    expect(result.output_text).toBe("It is 7.");
    const [subagent] = await all(api().sessions.subagents.list(session_id));
    expect(events.find((event) => short(event) === "subagent.created").subagent).toMatchObject({
      id: subagent.id,
      name: "counter",
    });
    expect(await all(api().sessions.subagents.turns.list(subagent.id, { session_id }))).toMatchObject([
      { status: "completed", subagent_id: subagent.id },
    ]);
    expect((await all(api().sessions.subagents.items.list(subagent.id, { session_id }))).map(textOf)).toEqual([
      "seven",
      "count",
    ]);
    expect(await itemsOf(session_id)).toMatchObject([
      { type: "message" },
      { type: "create_subagent_call" },
      { type: "agent_message", sender_agent_id: subagent.id, content: [{ text: "seven" }] },
      { type: "message" },
    ]);
  });

  it("runs no more subagents at a time than it is told", async () => {
    const calls = ["a", "b"].map((name) => ({ name: "delegate", input: { message: "count", name } }));
    const multi_agent = { enabled: true, max_concurrent_subagents: 1 };
    const { id } = await open((_, index) => (index === 0 ? { calls } : { text: "done" }), { multi_agent });
    const turns = (await turn(id)).events.filter((event) => event.turn?.subagent_id).map(short);
    const one = ["turn.created", "turn.in_progress", "turn.completed"];
    expect(turns).toEqual([...one, ...one]);
    await expect(open([], { multi_agent: { ...multi_agent, max_concurrent_subagents: 99 } })).rejects.toMatchObject({
      param: "agent.multi_agent.max_concurrent_subagents",
    });
  });

  it("gets files and a template's setup, and keeps each turn's artifacts", async () => {
    const template = await api().environments.templates.create({ setup_commands: [{ command: "echo 'set up' > c" }] });
    const file = await clientOf().files.create({ file: new File(["stored\n"], "a"), purpose: "user_data" });
    const files = [
      { type: "file_id", file_id: file.id, path: "/workspace/a" },
      { type: "inline", data: btoa("inline\n"), path: "/workspace/b" },
    ];
    const script = [
      bash("mkdir outputs; cat a b c > outputs/all"),
      { text: "1" },
      bash("cat d > outputs/all"),
      { text: "2" },
    ];
    const environment = { ...HOSTED, environment_template_id: template.id, files };
    const stream = (await open(script, {}, { environment, input: "go", stream: true })).withResultCollection();
    const first = await stream.finalResult();
    const session = await api().sessions.retrieve(first.session_id);
    const given = files.map(({ data: _, ...shown }) => ({ ...shown, id: expect.any(String), size_bytes: 7 }));
    expect(session.environment.files).toEqual(given);
    expect((await api().environments.retrieve(session.environment.id)).files).toEqual(session.environment.files);
    await api().environments.files.create(session.environment.id, {
      type: "file_id",
      file_id: file.id,
      path: "/workspace/d",
    });
    const { result: second } = await turn(session.id);

    const read = async (result) =>
      (await api().sessions.artifacts.forResult(result).content("/workspace/outputs/all")).text();
    expect([await read(first), await read(second)]).toEqual(["stored\ninline\nset up\n", "stored\n"]);
    expect(await all(api().sessions.artifacts.list(session.id, { limit: 1 }))).toHaveLength(2);
    const listed = await all(api().environments.files.list(session.environment.id, { limit: 2 }));
    expect(listed.map(({ path }) => path.slice("/workspace/".length))).toEqual(["a", "b", "c", "d", "outputs/all"]);
    await expect(open([], {}, { environment: { ...environment, network: { access: "enabled" } } })).rejects.toThrow(
      "may not reach more",
    );
  });
});
