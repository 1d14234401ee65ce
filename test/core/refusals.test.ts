import { describe, expect, it } from "vitest";
import { filesOf } from "../../src/core/context/content.ts";
import { findCulprit } from "../../src/core/loop/refused-prompt.ts";
import { LIMITS } from "../../src/limits.ts";
import { WORKSPACE_ROOT } from "../../src/sandbox/workspace/roots.ts";
import { bash, calls, fail, say } from "../world/model.ts";
import { runUntil } from "../world/time.ts";
import { budgetOf, message, World } from "../world/world.ts";

function png({ bytes = 300, height = 1, end = "IEND." } = {}) {
  const start = Buffer.from("89504e470d0a1a0a0000000d494844520000000100000001", "hex");
  start.writeUInt32BE(height, 20);
  return Buffer.concat([start, Buffer.alloc(bytes - start.length, end)]);
}
const file = (type: string, media_type: string, bytes: Buffer) => ({
  type,
  source: { type: "base64", media_type, data: bytes.toString("base64") },
});
const image = (options?) => file("image", "image/png", png(options));
const showing = (...blocks) => ({ type: "user.message", content: [{ type: "text", text: "Look." }, ...blocks] });
const refusal = (refused: string) => fail({ kind: "request_failed", retryable: false, message: "No.", refused });
const sizesIn = (request) => request.messages.flatMap(filesOf).map(({ bytes }) => (bytes * 3) / 4);
const shown = (request) => JSON.stringify(request.messages);

async function open(script, options?) {
  const world = new World();
  const session = await world.open(script, options);
  const show = async (...blocks) => (await session.send(showing(...blocks)), session.idle());
  const errors = async () => (await session.events("session.error")).map(({ error }) => error.message);
  return { world, session, show, errors, last: () => world.model.requests.at(-1) };
}

describe.each([
  ["too tall", image({ height: LIMITS.sentImageSidePixels + 1 }), /is 1x8001 pixels/],
  ["cut short", image({ end: "x" }), /is damaged/],
])("an image that is %s", (_, bad, cause) => {
  it("reaches no model from a message or a result, and both sides are told", async () => {
    const { world, session, errors, last } = await open([calls(["ask", {}])]);
    await session.send(showing(bad, image({ bytes: 600 })));
    const [call] = (await session.idle("requires_action")).stop_reason.event_ids;
    await session.send({ type: "user.custom_tool_result", custom_tool_use_id: call, content: [bad] });
    await runUntil(() => world.model.requests.length === 2, "the second request");
    expect(sizesIn(last())).toEqual([600]);
    expect(shown(last()).split(cause)).toHaveLength(3);
    expect(await errors()).toEqual([expect.stringMatching(cause), expect.stringMatching(cause)]);
  });
});

describe("a provider's refusal", () => {
  it.each(["files", "request"])("of %s costs only the new file, once, also after a kill or a fork", async (refused) => {
    const { world, session, show, errors, last } = await open((request) =>
      sizesIn(request).includes(600) ? refusal(refused) : say("done"),
    );
    await show(image());
    const { id } = await show(image({ bytes: 600 }));
    const taken = shown(last()).slice(0, -1);
    session.host.kill();
    for (const one of [session, await session.fork(id)]) {
      await one.turn();
      expect([sizesIn(last()), shown(last()).startsWith(taken)]).toEqual([[300], true]);
    }
    expect(world.model.requests).toHaveLength(5);
    expect(await errors()).toEqual(["The model goes on without the images and PDFs in one message or step. No."]);
  });

  it("of a file that was taken before costs all files, and stands after a compaction", async () => {
    const { world, session, show, errors, last } = await open([]);
    await show(image());
    world.model.script = (request) => (sizesIn(request).length > 0 ? refusal("files") : say("x".repeat(9000)));
    await show(image());
    world.model.windowTokens = 12_000;
    world.model.script = (request) => ({
      ...say("x".repeat(9000)),
      usage: { ...say("").usage, input: shown(request).length / 3 },
    });
    for (let turn = 0; turn < 8; turn++) await session.turn();
    expect(await session.events("belay.compaction")).not.toEqual([]);
    expect([sizesIn(last()), shown(last())]).toEqual([[], expect.stringMatching(/Look.*left out/)]);
    expect(await errors()).toHaveLength(1);
  });

  it("of a signature costs the earlier reasoning", async () => {
    const thought = { type: "reasoning", text: "Hm.", provider: { vendor: { signature: "stale" } } };
    const first = [{ ...say(""), parts: [thought, ...bash("echo kept").parts] }];
    const { session, errors, last } = await open(
      (request) => first.pop() ?? (shown(request).includes("stale") ? refusal("request") : say("done")),
    );
    await session.turn();
    await session.turn();
    expect(last().messages[2].results[0].content[0].text).toContain("kept");
    expect(await errors()).toEqual([expect.stringContaining("earlier reasoning")]);
  });

  it("of a result's text costs that result", async () => {
    const first = [bash("echo forbidden")];
    const isBad = ({ messages }) => JSON.stringify(messages.map(({ results }) => results)).includes("forbidden");
    const { session, last } = await open((request) => first.pop() ?? (isBad(request) ? refusal("text") : say("done")));
    await session.turn("The task.");
    expect(shown(last())).toMatch(/The task.*left out/);
  });

  it.each(["text", "request"])("of a message's %s fails its own turn, and not the next", async (refused) => {
    const { session, last } = await open((request) => (shown(request).includes("bad") ? refusal(refused) : say("ok")));
    await session.turn("Something bad.", "retries_exhausted");
    await session.turn("Something else.");
    expect(shown(last())).toMatch(/left out.*Something else/);
  });

  it("that comes as a reply with no words ends its own turn, and not the next", async () => {
    const blocked = { ...say(""), parts: [], stop: "refusal" };
    const { session, errors, last } = await open((request) => (shown(request).includes("bad") ? blocked : say("ok")));
    await session.turn("Something bad.", "refusal");
    await session.turn("Something as bad.", "refusal");
    await session.turn("Something else.");
    expect(shown(last())).toMatch(/left out.*left out.*Something else/);
    expect(await errors()).toEqual([expect.stringContaining("content filter")]);
  });

  it("that no omission cures costs no history", async () => {
    const { world, session, errors, last } = await open(() => refusal("request"));
    await session.send(showing(image()));
    await session.idle("retries_exhausted");
    await session.turn("again", "retries_exhausted");
    world.model.script = () => say("done");
    await session.turn();
    expect([sizesIn(last()), shown(last()).includes("left out"), await errors()]).toEqual([
      [300],
      false,
      ["No.", "No."],
    ]);
  });
});

describe("a refusal of what every request holds", () => {
  const system = (text: string) => ({ type: "system.message", content: [{ type: "text", text }] });
  const refusing = (isBad) => (request) => (isBad(request) ? refusal("request") : say("done"));
  const namesIn = ({ tools }) => tools.map(({ name }) => name);

  it("costs only the refused system message, once", async () => {
    const { session, errors, last } = await open(refusing((request) => shown(request).includes("bad")));
    await session.send(message("The task."), system("Be brief."));
    await session.idle();
    await session.send(message("More."), system("Be bad."));
    await session.idle();
    session.host.kill();
    await session.turn();
    expect(shown(last())).toMatch(/The task.*Be brief.*More.*system message was left out/);
    expect(await errors()).toEqual(["The model goes on without one system message. No."]);
  });

  it("costs only the refused tool, also after a kill or a compaction, until a fork", async () => {
    const { world, session, errors, last } = await open([]);
    await session.turn();
    const all = namesIn(last());
    world.model.windowTokens = 12_000;
    world.model.script = (request) =>
      namesIn(request).includes("ask")
        ? refusal("request")
        : { ...say("x".repeat(9000)), usage: { ...say("").usage, input: shown(request).length / 3 } };
    await session.turn();
    expect(shown(last())).toContain("refused these tools: ask");
    session.host.kill();
    for (let turn = 0; turn < 6; turn++) await session.turn();
    expect(namesIn(last())).toEqual([...all.filter((name) => name !== "ask"), "recall"]);
    expect(await errors()).toEqual(["The model goes on without the tool ask. No."]);

    world.model.script = () => say("done");
    await (await session.fork((await session.turn()).id)).turn();
    expect(namesIn(last())).toContain("ask");
  });

  it("is traced also when the error looks like one that may pass", async () => {
    const { session, errors } = await open((request) =>
      namesIn(request).includes("ask") ? { ...refusal("request"), retryable: true } : say("done"),
    );
    await session.turn();
    expect(await errors()).toEqual(["The model goes on without the tool ask. No."]);
  });

  it("never costs the system prompt: the turn fails, and says how to go on", async () => {
    const { session, errors } = await open(refusing((request) => request.system !== ""));
    await session.turn("go", "retries_exhausted");
    expect(await errors()).toEqual([expect.stringMatching(/system prompt.*new session.*fork.*No\.$/)]);
  });

  it("costs nothing if it does not happen again", async () => {
    const { session, errors, last } = await open([refusal("request")]);
    await session.send(message("The task."), system("Be brief."));
    await session.idle("retries_exhausted");
    await session.turn();
    expect([namesIn(last()).includes("ask"), shown(last()).includes("left out")]).toEqual([true, false]);
    expect(await errors()).toEqual(["No."]);
  });

  it.each([
    ["two of them", (names) => names.includes("t3") || names.includes("t150"), 2],
    ["more than 128", (names) => names.length > 128, 72],
  ])("is traced among 200 tools, when it is of %s", async (_, isBad, count) => {
    const tools = Array.from({ length: 200 }, (_, index) => ({ name: `t${index}`, kind: "client", inputSchema: {} }));
    const conversation = { request: { system: "", tools, messages: [] }, passages: [] };
    const culprit = await findCulprit(conversation, async (request) => !isBad(namesIn(request)));
    expect(culprit.tools).toHaveLength(count);
    expect(isBad(namesIn({ tools }).filter((name) => !culprit.tools.includes(name)))).toBe(false);
  });
});

describe("large files", () => {
  it("of one step are seen, as far as a request has room, before they are compacted", async () => {
    const reads = calls(...Array(4).fill(["read", { file_path: "a" }]));
    const { world, session, last } = await open([bash("echo"), say("ready"), reads]);
    await session.turn();
    session.host.sandbox.box.disk.writeFile(`${WORKSPACE_ROOT}/a`, png({ bytes: LIMITS.imageBytes }));
    await session.turn();
    expect(world.model.requests).toHaveLength(4);
    expect([sizesIn(last()).length, shown(last())]).toEqual([3, expect.stringContaining("too large together")]);
  });

  it.each([
    [1, 1_000_000, "end_turn"],
    [50, 0, "budget_reached"],
  ])("are reserved by their pages: %i in %i bytes", async (pages, bytes, stop) => {
    const pdf = Buffer.from(`%PDF-1.4\n${"<</Type /Page>>".repeat(pages)}${" ".repeat(bytes)}%%EOF`);
    const { world, session } = await open([], { budget: budgetOf(1000) });
    await session.send({ ...message(""), content: [file("document", "application/pdf", pdf)] });
    await session.idle(stop);
    expect(world.model.requests).toHaveLength(stop === "end_turn" ? 1 : 0);
  });
});
