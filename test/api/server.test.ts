// What needs real connections or a scripted model: the official SDK against `belay dev`.
import { accumulateManagedAgentsEvent } from "@anthropic-ai/sdk/lib/sessions/accumulate";
import { afterAll, afterEach, beforeAll, describe, expect, it, vi } from "vitest";
import { startProvider } from "../support/providers/index.ts";
import { launchBelay } from "../support/server.ts";
import { INTERRUPT, isIdle, message, PATIENT, readUntil, textBlocks, typesOf } from "./inputs.ts";

const LOOKUP = { type: "custom", name: "lookup", description: "Finds a price.", input_schema: { type: "object" } };

let provider, belay, events;

beforeAll(async () => {
  provider = await startProvider("anthropic");
  belay = await launchBelay({ tier: "isolate", settings: provider.settings });
  events = belay.client.withOptions({ logLevel: "off" }).beta.sessions.events;
});
afterEach(() => {
  if (provider.refusals.length > 0) throw new Error(`The model refused: ${provider.refusals.splice(0).join("; ")}`);
});
afterAll(() => Promise.all([belay?.close(), provider?.close()]));

async function newSession(script, model = provider.model) {
  Object.assign(provider, { script, requests: [] });
  const { agents, environments, sessions } = belay.client.beta;
  const agent = await agents.create({ name: "a", model, tools: [LOOKUP] });
  const environment = await environments.create({ name: "e" });
  return (await sessions.create({ agent: agent.id, environment_id: environment.id })).id;
}

const send = (id, ...inputs) => events.send(id, { events: inputs });
const history = (id, query = {}) => Array.fromAsync(events.list(id, query));
const withPreviews = (id) => events.stream(id, { event_deltas: ["agent.message"] });
const isPreview = ({ type }) => type.startsWith("event_");
const lastRequest = () => JSON.stringify(provider.requests.at(-1).body.messages);

/** A reply that stops after its first words until it is released. */
function pausingReply() {
  const { promise, resolve } = Promise.withResolvers();
  return { text: ["Hello, ", "wörld 😀"], between: () => promise, release: resolve };
}

describe("a stream with no cursor, with a model that answers at once", () => {
  const turns = Array.from({ length: 8 }, (_, index) => `turn ${index}`);

  it.each([
    ["opened before each send", async (id, text) => [await events.stream(id), await send(id, message(text))][0]],
    ["opened after each send", async (id, text) => [await send(id, message(text)), await events.stream(id)][1]],
  ])("gives exactly that turn when it is %s", async (_, begin) => {
    const id = await newSession([], "demo");
    const seen = [];
    for (const text of turns) seen.push(...(await readUntil(await begin(id, text))));
    expect(seen).toEqual(await history(id));
  });

  it("gives a turn that ended before it opened, though the client has only just hung up on another", async () => {
    const id = await newSession([], "demo");
    // Only the index shows that a turn has ended without counting as having seen it.
    const listed = async () => (await belay.client.beta.sessions.list()).data.find((session) => session.id === id);
    const seen = [];
    for (const text of turns.slice(0, 3)) {
      const [{ processed_at }] = (await send(id, message(text))).data;
      await expect
        .poll(listed, PATIENT)
        .toSatisfy(({ status, updated_at }) => status === "idle" && updated_at >= processed_at);
      seen.push(...(await readUntil(await events.stream(id))));
    }
    expect(seen).toEqual(await history(id));
  });
});

describe("live text", () => {
  it("arrives before the reply ends, and adds up to the message in the SDK's accumulator", async () => {
    const reply = pausingReply();
    const id = await newSession([reply]);
    const [stream, plain] = [await withPreviews(id), await events.stream(id)];
    await send(id, message("hi"));
    let preview;
    const seen = await readUntil(stream, (event) => {
      if (isPreview(event)) preview = accumulateManagedAgentsEvent(preview, event);
      if (event.type === "event_delta") reply.release();
      return isIdle(event);
    });
    const { id: messageId, content } = seen.find(({ type }) => type === "agent.message");
    expect(content).toEqual(textBlocks("Hello, wörld 😀"));
    expect(preview).toMatchObject({ id: messageId, content });
    expect(await readUntil(plain)).toEqual(seen.filter((event) => !isPreview(event)));
  });

  it("is withheld from a stream that joins in the middle of a message", async () => {
    const reply = pausingReply();
    const id = await newSession([reply]);
    const early = await withPreviews(id);
    await send(id, message("hi"));
    await readUntil(early, ({ type }) => type === "event_delta");
    const late = await withPreviews(id);
    reply.release();
    const seen = await readUntil(late);
    expect(seen.filter(isPreview)).toEqual([]);
    expect(typesOf(seen)).toContain("agent.message");
  });

  it("stream looks live after eviction: a killed server closes the dead attempt, and a cursor misses nothing", async () => {
    const id = await newSession((_, index) => (index === 0 ? { text: "Half ", stall: true } : { text: "Whole" }));
    const stream = await withPreviews(id);
    await send(id, message("hi"));
    const before = (await readUntil(stream, ({ type }) => type === "event_delta")).filter((event) => !isPreview(event));
    await belay.restart();

    const after = await readUntil(await events.stream(id, { after: before.at(-1).id }));
    expect([...before, ...after]).toEqual(await history(id));
    expect(after[0]).toMatchObject({ model_request_start_id: before.at(-1).id, is_error: true });
    expect(after.filter(({ type }) => type === "agent.message")).toMatchObject([{ content: textBlocks("Whole") }]);
  });
});

describe("custom tools", () => {
  const lookups = (...items) => ({ calls: items.map((item) => ({ name: "lookup", input: { item } })) });
  const result = (id, text) => ({ type: "user.custom_tool_result", custom_tool_use_id: id, content: textBlocks(text) });
  const runTools = (id, run) =>
    Array.fromAsync(events.toolRunner(id, { tools: [{ ...LOOKUP, parse: (input) => input, run }], maxIdleMs: 200 }));

  async function untilAsked(id) {
    const stream = await events.stream(id);
    await send(id, message("go"));
    return (await readUntil(stream)).at(-1).stop_reason.event_ids;
  }

  it("runs each call once in the SDK's tool runner, whether it attaches late or again", async () => {
    const id = await newSession([lookups("tea"), lookups("jam", "ham"), { text: "Done." }]);
    const run = vi.fn(({ item }) => `${item} costs 3`);
    await untilAsked(id);
    expect(await runTools(id, run)).toMatchObject(Array(3).fill({ isError: false, posted: true }));
    expect(lastRequest()).toMatch(/tea costs 3.*jam costs 3.*ham costs 3/);
    expect(await runTools(id, run)).toEqual([]);
    expect(run).toHaveBeenCalledTimes(3);
  });

  it("closes a call that is interrupted in the tool runner, and refuses its late result", async () => {
    const id = await newSession([lookups("tea"), { text: "Understood." }]);
    await untilAsked(id);
    const calls = await runTools(id, async () => {
      await send(id, INTERRUPT);
      return "too late";
    });
    expect(calls).toMatchObject([{ posted: false }]);
    await expect(send(id, result(calls[0].toolUseId, "too late"))).rejects.toThrow(
      "closed, for example by an interrupt",
    );
    expect(await runTools(id, vi.fn())).toEqual([]);

    await send(id, message("never mind"));
    await expect.poll(() => history(id, { types: ["agent.message"] }), PATIENT).toHaveLength(1);
    expect(lastRequest()).toMatch(/Interrupted.*never mind/);
    expect(lastRequest()).not.toContain("too late");
  });

  it("names the calls that are left, takes a repeated result, and holds a message until the last", async () => {
    const id = await newSession([lookups("tea", "jam"), { text: "Done." }]);
    const [tea, jam] = await untilAsked(id);
    const first = await send(id, result(tea, "3"));
    expect((await history(id)).at(-1).stop_reason).toEqual({ type: "requires_action", event_ids: [jam] });
    expect(await send(id, result(tea, "3"))).toEqual(first);
    await expect(send(id, result(tea, "4"))).rejects.toThrow("has a result already");
    expect((await send(id, message("and hurry"))).data[0].processed_at).toBeNull();

    const stream = await events.stream(id);
    await send(id, result(jam, "jam costs 5"));
    expect((await readUntil(stream)).at(-1).stop_reason).toEqual({ type: "end_turn" });
    expect(provider.requests).toHaveLength(2);
    expect(lastRequest()).toMatch(/jam costs 5.*and hurry/);
  });
});
