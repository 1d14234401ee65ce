import { describe, expect, onTestFinished, test, vi } from "vitest";
import { LIMITS } from "../../src/limits.ts";
import type { Loose } from "../support/providers/wire.ts";
import { WIRES } from "../support/providers/wires.ts";
import { inProcess } from "./in-process.ts";
import { HTTP_KINDS, KINDS, rig, type Kind } from "./rig.ts";

const PATIENT = { timeout: 30_000 };

/** A provider in this process, under a clock that only the test moves, so that the real limits can be waited out. */
function underFakeClock(kind: Kind) {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  onTestFinished(() => void vi.useRealTimers());
  return inProcess(kind, kind === "compat" ? { stallMs: LIMITS.modelStallMs, callMs: LIMITS.modelCallMs } : {});
}

const settle = () => new Promise((resolve) => setImmediate(resolve));

/** Lets `ms` pass on the fake clock, with a ping every half minute. */
async function pingFor(ms: number, ping: () => void) {
  for (let passed = 0; passed < ms; passed += 30_000) {
    ping();
    await settle();
    vi.advanceTimersByTime(30_000);
  }
}

describe.each(KINDS)("%s", (kind) => {
  test("stream stalls but stays open", async () => {
    const { provider, firstText, call } = underFakeClock(kind);
    provider.script = [{ text: "One", stall: true }];
    const outcome = call();
    await firstText.then(settle);
    vi.advanceTimersByTime(LIMITS.modelStallMs);
    expect(await outcome).toMatchObject({ retryable: true, message: expect.stringContaining("nothing for 120 s") });
    expect(vi.getTimerCount()).toBe(0);
    await expect.poll(() => provider.openStreams, PATIENT).toBe(0);
  });

  test("stream stalls but stays open: before its headers", async () => {
    const { provider, call } = underFakeClock(kind);
    provider.script = () => new Promise(() => vi.advanceTimersByTime(LIMITS.modelStallMs));
    expect(await call()).toMatchObject({ retryable: true, message: expect.stringContaining("nothing for 120 s") });
  });

  test("stream stalls but stays open: a cancel ends it and hangs up", async () => {
    const { provider, call, previews } = await rig(kind);
    provider.script = [{ text: "One", stall: true }];
    const controller = new AbortController();
    const outcome = call({}, controller.signal);
    await expect.poll(() => previews, PATIENT).toEqual(["One"]);
    controller.abort();
    expect(await outcome).toMatchObject({ retryable: false, message: expect.stringContaining("cancelled") });
    await expect.poll(() => provider.openStreams, PATIENT).toBe(0);
  });

  test("a call that is already cancelled sends nothing", async () => {
    const { provider, call } = await rig(kind);
    expect((await call({}, AbortSignal.abort())).type).toBe("failure");
    await call();
    expect(provider.requests).toHaveLength(1);
  });

  test("watchdog kills a healthy stream", async () => {
    const { provider, call } = underFakeClock(kind);
    const between = (index: number, ping: () => void) => index === 0 && pingFor(3 * LIMITS.modelStallMs, ping);
    provider.script = [{ text: ["One ", "two"], between }];
    expect(await call()).toMatchObject({ type: "reply", parts: [{ text: "One two" }] });
    expect(vi.getTimerCount()).toBe(0);
  });

  test("watchdog kills a healthy stream: pings do not outlast the overall deadline", async () => {
    const { provider, call } = underFakeClock(kind);
    provider.script = [{ text: "One", between: (_: number, ping: () => void) => pingFor(LIMITS.modelCallMs, ping) }];
    expect(await call()).toMatchObject({ retryable: true, message: expect.stringContaining("after 840 s") });
  });

  test.each([
    { text: "Half an ans", cut: true },
    { text: "Half an ans", cut: "reset" },
    { text: "Whole call", calls: [{ name: "bash", input: { command: "ls" } }], cut: true },
    { cut: true },
    { status: 200, body: "" },
  ] as const)("dropped stream taken as finished: %j", async (scripted) => {
    const { provider, call } = await rig(kind);
    provider.script = [scripted as Loose];
    expect(await call()).toMatchObject({ type: "failure", kind: "request_failed", retryable: true });
    expect(provider.requests).toHaveLength(1);
  });

  test("dropped stream taken as finished: after nothing but pings", async () => {
    const { provider, call } = await rig(kind);
    const body = kind === "workers-ai" ? 'data: {"choices":[]}\n\n' : WIRES[kind].ping;
    provider.script = [{ status: 200, headers: { "content-type": "text/event-stream" }, body }];
    expect(await call()).toMatchObject({ type: "failure", retryable: true });
  });

  test("Retry-After ignored", async () => {
    const { provider, call } = await rig(kind);
    provider.script = [{ status: 429, headers: { "retry-after": "60" } }];
    expect(await call()).toMatchObject({ kind: "rate_limited", retryable: true, retryAfterMs: 60_000 });
    expect(provider.requests).toHaveLength(1);
  });
});

test.each([
  [{ headers: { "retry-after": "Fri, 01 Jan 2027 00:01:30 GMT" } }, 90_000],
  [{ headers: { "retry-after": "Thu, 31 Dec 2026 00:00:00 GMT" } }, 0],
  [{ headers: { "retry-after": "1.5" } }, 1500],
  [{ headers: { "retry-after": "1", "retry-after-ms": "250" } }, 250],
  [{ body: '{"error":{"message":"Slow down.","details":[{"retryDelay":"17s"}]}}' }, 17_000],
  [{ headers: { "retry-after": "-5" } }, undefined],
  [{ headers: { "retry-after": "soon" } }, undefined],
])("Retry-After ignored: %j is %s ms", async (advice, waitMs) => {
  vi.useFakeTimers({ toFake: ["Date"], now: new Date("2027-01-01T00:00:00Z") });
  onTestFinished(() => void vi.useRealTimers());
  const { provider, call } = await rig("google");
  provider.script = [{ status: 429, ...advice }];
  const { kind, retryAfterMs } = await call();
  expect({ kind, retryAfterMs }).toEqual({ kind: "rate_limited", retryAfterMs: waitMs });
});

test("a dropped Anthropic stream still reports what its input cost", async () => {
  const { provider, call } = await rig("anthropic");
  provider.script = [{ text: "Half", cut: true }];
  expect(await call()).toMatchObject({ type: "failure", usage: { input: 60, cacheRead: 40 } });
});

test.each(HTTP_KINDS)("%s: a redirect is not followed, so the key stays put", async (kind) => {
  const [{ provider, call }, elsewhere] = [await rig(kind), (await rig(kind)).provider as Loose];
  provider.script = [{ status: 307, headers: { location: elsewhere.baseUrl } }];
  expect(await call()).toMatchObject({ retryable: false, message: expect.stringMatching(/redirect.*_BASE_URL/) });
  expect([...elsewhere.requests, ...elsewhere.refusals]).toEqual([]);
});

test("a reply without end is dropped at its limit", async () => {
  const { provider, call } = await rig("compat");
  provider.script = [{ text: Array(9).fill("x".repeat(LIMITS.modelReplyBytes / 8)), stall: true }];
  expect(await call()).toMatchObject({ retryable: false, message: expect.stringContaining("reply is larger") });
});

test("an event without end is dropped at its limit", async () => {
  const piece = new TextEncoder().encode("data: ".padEnd(LIMITS.modelEventBytes / 4, "x"));
  const endless = async () => new Response(new ReadableStream({ pull: (controller) => controller.enqueue(piece) }));
  const { call } = await rig("compat", {}, { fetch: endless });
  expect(await call()).toMatchObject({ retryable: false, message: expect.stringContaining("an event of over") });
});
