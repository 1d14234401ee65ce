// A call runs where it was written to run, or not at all.
import { expect, it, vi } from "vitest";
import { StepFailed } from "../../src/core/errors.ts";
import { AFTER_LOSS } from "../../src/core/notices.ts";
import { ToolRunner } from "../../src/sandbox/runner/index.ts";
import { bash, calls, say } from "../world/model.ts";
import { World } from "../world/world.ts";

const TWO_CALLS = calls(["bash", { command: "append f first" }], ["bash", { command: "append f second" }]);

it("when its directory is gone, neither a call nor the later ones of its reply run", async () => {
  const session = await new World().open([bash("append f old"), say("ok"), TWO_CALLS, bash("cat f")]);
  await session.turn();
  const state = JSON.stringify({ version: 1, directory: "/tmp/build", variables: [] });
  session.host.sandbox.box.disk.writeFile("/var/lib/belay/shell-0.json", state);
  await session.turn();
  expect((await session.results()).slice(1)).toEqual([
    expect.stringMatching(/^Not run.*\/tmp\/build/),
    AFTER_LOSS,
    "old\n",
  ]);
});

it("the model is told once that /tmp is not being saved, while the sandbox still has it", async () => {
  const writes = ["a", "b", "c"].map((name) => bash(`append f ${name}`));
  const session = await new World().open([bash("echo"), say("ok"), ...writes, say("ok")]);
  await session.turn();
  session.host.sandbox.box.disk.writeFile(`/tmp/${Array(17).fill("n".repeat(250)).join("/")}`, "too deep");
  await session.turn();
  const warned = (await session.results()).map((text) => text.includes("The files in /tmp are not saved"));
  expect(warned).toEqual([false, false, true, false]);
});

it.each(["an idle stop", "a fork", "a kill in the call"])(
  "when /tmp was dropped, no call runs after %s",
  async (cause) => {
    const slow = calls(["bash", { command: "sleep 5000; append f first" }], ["bash", { command: "append f second" }]);
    const world = new World();
    let session = await world.open([bash("echo"), say("ok"), bash("append f old"), say("ok"), slow, bash("cat f")]);
    await session.turn();
    const { disk } = session.host.sandbox.box;
    disk.writeFile(`/tmp/${Array(17).fill("n".repeat(250)).join("/")}`, "too deep");
    const { id } = await session.turn();
    if (cause === "an idle stop") await session.rest();
    else if (cause === "a fork") session = await session.fork(id);
    else setTimeout(() => void session.host.sandbox.destroy(), 1000);
    await session.turn();
    expect((await session.results()).slice(-3)).toEqual([
      expect.stringMatching(/^Not run\. The sandbox was replaced\. The files in \/tmp are lost/),
      AFTER_LOSS,
      expect.stringMatching(/^old\n/),
    ]);
  },
);

it("the loss of /tmp holds back one call, even if the sandbox then stops unused", async () => {
  const session = await new World().open([
    bash("echo"),
    say("ok"),
    bash("echo"),
    say("ok"),
    bash("echo one"),
    say("ok"),
    bash("echo two"),
  ]);
  await session.turn();
  session.host.sandbox.box.disk.writeFile(`/tmp/${Array(17).fill("n".repeat(250)).join("/")}`, "too deep");
  for (let turn = 0; turn < 3; turn++) {
    await session.turn();
    await session.rest();
  }
  expect((await session.results()).slice(-2)).toEqual([
    expect.stringMatching(/^Not run/),
    expect.stringMatching(/^two/),
  ]);
});

it("when changes that could not be saved are lost, the next call is not run", async () => {
  const world = new World();
  const session = await world.open([bash("append f unsaved"), TWO_CALLS, say("ok")]);
  world.once("before runner.pack", () => Promise.reject(new StepFailed("Too large.", { retryable: false })), 2);
  await session.turn("go", "retries_exhausted");
  await session.host.sandbox.destroy();
  await session.turn();
  expect((await session.results()).slice(1)).toEqual([
    expect.stringMatching(/^Not run.*could not be saved/),
    AFTER_LOSS,
  ]);
});

it("a read beside a server takes a checkpoint only if it shows a file that none holds", async () => {
  const read = (file_path) => calls(["read", { file_path }]);
  const start = bash("append still a; append log a & sleep 1000; append log b; sleep 9000000");
  const session = await new World().open([
    start,
    say("ok"),
    calls(["sleep", { seconds: 2 }]),
    read("still"),
    say("ok"),
    read("log"),
  ]);
  await session.turn();
  using pack = vi.spyOn(ToolRunner.prototype, "pack");
  await session.turn();
  expect([pack.mock.calls.length, await session.file("log")]).toEqual([0, "a\n"]);
  await session.turn();
  expect([pack.mock.calls.length, await session.file("log")]).toEqual([1, "a\nb\n"]);
});
