// Real processes, paused for a checkpoint and shut down.
import { readFileSync } from "node:fs";
import { describe, expect, onTestFinished, test } from "vitest";
import { isStopped } from "../../container/runner/proc.ts";
import { Session } from "../workspace/support.ts";
import { hasLinux, openDisk } from "./runners.ts";

async function open() {
  const [box, session] = [await openDisk(), new Session()];
  onTestFinished(() => box.runner.shutDown());
  const capture = () => session.capture({ pack: (step) => box.runner.pack(step) });
  const read = (name: string) => readFileSync(`${box.root}/workspace/${name}`, "utf8");
  return { box, session, capture, read };
}

describe.runIf(hasLinux)("a checkpoint", () => {
  test("has each file that threads and short-lived processes are moving exactly once", async () => {
    const { box, session, capture } = await open();
    const threads = `import os, threading
def move(name):
    while True: os.rename("a/" + name, "z/" + name); os.rename("z/" + name, "a/" + name)
for name in "12": threading.Thread(target=move, args=(name,)).start()`;
    await box.sh("mkdir a m z; touch a/{1,2,3} m/{1..300}");
    await box.sh(
      `python3 -c '${threads}' &>/dev/null & setsid bash -c 'while :; do mv a/3 z; mv z/3 a; done' &>/dev/null &`,
    );
    for (let round = 0; round < 8; round++) {
      await capture();
      const moving = [...(await session.files()).keys()].filter((path) => /\/[az]\/\d$/.test(path));
      expect(moving.map((path) => String(path.at(-1))).sort()).toEqual(["1", "2", "3"]);
    }
  });

  test("leaves a stopped process stopped, and a shell with job control sees no child stop", async () => {
    const { box, capture, read } = await open();
    await box.sh("sleep 300 &>/dev/null & echo $! > pid; kill -STOP $!");
    await box.sh(
      "bash -mc 'bash -c \"touch up; until [ -e go ]; do :; done\"; echo $? > status' &>/dev/null & until [ -e up ]; do sleep 0.01; done",
    );
    for (let round = 0; round < 8; round++) await capture();
    expect(await box.sh("ls status 2>/dev/null; touch go; until [ -s status ]; do sleep 0.01; done; cat status")).toBe(
      "0\n",
    );
    expect(isStopped(Number(read("pid")))).toBe(true);
  });

  test("does not wait for a parent whose child is stuck before its exec", async () => {
    const { box, session, capture } = await open();
    const program = `import os; open("up", "w"); os.posix_spawn("/bin/true", ["true"], {}, file_actions=[(os.POSIX_SPAWN_OPEN, 0, "fifo", os.O_RDONLY, 0)])`;
    await box.sh(`mkfifo fifo; python3 -c '${program}' &>/dev/null & until [ -e up ]; do sleep 0.01; done; sleep 0.1`);
    await capture();
    expect(await session.text("up")).toBe("");
    await box.sh(": > fifo");
  });
});
