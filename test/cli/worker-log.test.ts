import { expect, onTestFinished, test, vi } from "vitest";
import { startUpLog } from "../../cli/dev/start-up-log.ts";

test("belay dev passes no terminal escape on from the Worker's log", () => {
  const printed = vi.spyOn(console, "error").mockImplementation(() => {});
  onTestFinished(() => printed.mockRestore());
  startUpLog().print({ timestamp: 0, level: "error", message: "a\x1b]52;c;cm0=\x07b\x1b[2J\x9bc\u202e" });
  expect(printed.mock.calls).toEqual([["abc"]]);
});
