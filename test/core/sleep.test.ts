import { describe, expect, it } from "vitest";
import { bash, calls } from "../world/model.ts";
import { finish, sleep } from "../world/time.ts";
import { message, toolsWith, World } from "../world/world.ts";

describe("sleep", () => {
  it("parks the session on its alarm, with no sandbox, and does not count as running time", async () => {
    const session = await new World().open([
      bash("append f a"),
      calls(["sleep", { seconds: 86_400 }], ["bash", { command: "cat f" }]),
    ]);
    await session.send(message("go"));
    const { until } = await session.saw("belay.sleeping");
    await finish(sleep(3_600_000));
    expect([session.host.sandbox.isRunning, session.host.alarmAt]).toEqual([false, Date.parse(until)]);
    expect(await session.call("retrieve")).toMatchObject({ status: "rescheduling" });
    session.host.kill();
    await session.idle();
    expect((await session.results()).slice(1)).toEqual([
      expect.stringContaining(`It is now ${until.slice(0, 16)}`),
      expect.stringMatching(/^a/),
    ]);
    expect((await session.call("retrieve")).stats.active_seconds).toBeLessThan(60);
  });

  it.each([
    [message("news"), /Woken \d+ s early/],
    [{ type: "user.interrupt" }, /Interrupted/],
  ])("ends early on a $type", async (input, result) => {
    const session = await new World().open([calls(["sleep", { seconds: 86_400 }])]);
    await session.send(message("go"));
    await session.saw("belay.sleeping");
    await session.send(input);
    await session.idle();
    expect(await session.results()).toEqual([expect.stringMatching(result)]);
  });

  it("does not put off the deadline of an approval behind it", async () => {
    const agent = { tools: toolsWith("always_ask"), belay: { approval_timeout_s: 60 } };
    const script = [calls(["sleep", { seconds: 86_400 }], ["bash", { command: "echo a" }])];
    const session = await new World().open(script, { agent });
    await session.send(message("go"));
    await finish(sleep(120_000));
    expect(await session.events("user.tool_confirmation")).toMatchObject([{ result: "deny" }]);
    expect(await session.call("retrieve")).toMatchObject({ status: "rescheduling" });
  });

  it("refuses a time that is not one", async () => {
    const session = await new World().open([
      calls(...[-1, "soon", 1e9, null].map((seconds) => ["sleep", { seconds }])),
    ]);
    await session.turn();
    expect(await session.results()).toEqual(Array(4).fill(expect.stringMatching(/^Not run: seconds/)));
  });
});
