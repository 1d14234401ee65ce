import { afterEach, expect, test, vi } from "vitest";
import { SignInLinks } from "../../cli/dev/console.ts";
import { LIMITS } from "../../src/limits.ts";

afterEach(() => vi.useRealTimers());

function issued() {
  const onStale = vi.fn();
  const links = new SignInLinks("the-key", onStale);
  return { links, onStale, code: links.issue("http://127.0.0.1:8787").split("=")[1] };
}

test("a link gives the key once, and its reuse asks once for a new link", () => {
  const { links, onStale, code } = issued();
  expect([code, code, code].map((same) => links.redeem(same))).toEqual(["the-key", undefined, undefined]);
  expect(onStale).toHaveBeenCalledOnce();
});

test("a link that was left in a log expires", () => {
  vi.useFakeTimers();
  const { links, code } = issued();
  vi.advanceTimersByTime(LIMITS.signInLinkMs);
  expect(links.redeem(code)).toBeUndefined();
});

test("a wrong code gives nothing, prints nothing and spends nothing", () => {
  const { links, onStale, code } = issued();
  expect([links.redeem(""), links.redeem(`${code}x`), links.redeem(code)]).toEqual([undefined, undefined, "the-key"]);
  expect(onStale).not.toHaveBeenCalled();
});
