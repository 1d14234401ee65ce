import { expect, test } from "vitest";
import type { Loose } from "../support/providers/wire.ts";
import { LS, Transcript } from "./requests.ts";
import { KINDS, rig, type Kind } from "./rig.ts";

/** The bodies of five requests of one thread, with steering and a system message on the way. */
async function conversation(kind: Kind) {
  const { provider, call } = await rig(kind);
  const manyCalls = Array.from({ length: 25 }, () => LS);
  provider.script = [
    { reasoning: "Hmm.", calls: [LS] },
    { reasoning: "So.", text: "More.", calls: manyCalls },
    { reasoning: "Well.", text: "Done." },
    { calls: [LS] },
  ];
  const transcript = new Transcript().say("Go.");
  const step = async () => transcript.answer(provider.model, await call(transcript.for(provider.model)));
  await step();
  transcript.say("Mind the tests.");
  await step();
  await step();
  transcript.say("Again.").say("Be quick.", "system");
  await step();
  await step();
  expect(provider.requests).toHaveLength(5);
  return provider.requests.map(({ body }) => body);
}

const unmarked = (value: unknown) => JSON.stringify(value, (key, kept) => (key === "cache_control" ? undefined : kept));

test.each(KINDS)("%s: each request repeats the one before it byte for byte, and adds to it", async (kind) => {
  const texts = (await conversation(kind)).map(({ messages, input, contents, ...rest }) =>
    unmarked([rest, ...(messages ?? input ?? contents)]).slice(0, -1),
  );
  for (const [index, before] of texts.slice(0, -1).entries()) {
    expect(texts[index + 1]!.slice(0, before.length + 1)).toBe(`${before},`);
  }
});

test("Anthropic's markers stand on the system prompt, the newest input, and where the last request wrote", async () => {
  let written: number[] = [];
  for (const { system, messages } of await conversation("anthropic")) {
    const blocks = messages.filter(({ role }: Loose) => role !== "system").flatMap(({ content }: Loose) => content);
    const marked = blocks.flatMap((block: Loose, index: number) => (block.cache_control ? [index] : []));
    expect(system.at(-1).cache_control).toEqual({ type: "ephemeral" });
    expect(marked).toEqual([...written, blocks.length - 1]);
    written = [blocks.length - 1];
  }
});

test("tokens that Anthropic wrote to its cache are counted apart", async () => {
  const writing: typeof fetch = async (input, init) => {
    const sse = await (await fetch(input, init)).text();
    return new Response(sse.replace('"cache_creation_input_tokens":0', '"cache_creation_input_tokens":7'));
  };
  const { call } = await rig("anthropic", {}, { fetch: writing });
  expect((await call()).usage).toEqual({ input: 60, cacheRead: 40, cacheWrite: 7, output: 20 });
});

test("a long cache key keeps its end, which tells threads apart", async () => {
  const body = await (await rig("openai")).send({ cacheKey: `${"s".repeat(80)}-7` });
  expect(body.prompt_cache_key).toBe(`${"s".repeat(62)}-7`);
});

test.each(KINDS)("%s: calls that overlap each have their own watch, and leave no mark on the next", async (kind) => {
  const { provider, call } = await rig(kind);
  provider.script = [{ calls: [LS] }];
  const transcript = new Transcript().say("Go.");
  transcript.answer(provider.model, await call(transcript.for(provider.model)));
  const request = transcript.for(provider.model);
  const outcomes = await Promise.all([call(request), call(request, AbortSignal.abort()), call(request)]);
  expect(outcomes.map(({ type }) => type)).toEqual(["reply", "failure", "reply"]);
  expect(provider.requests).toHaveLength(3);
  expect(provider.requests[2]!.body).toEqual(provider.requests[1]!.body);
});
