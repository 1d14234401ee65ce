import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { describe, expect, test, vi } from "vitest";
import { DiskVolume } from "../../container/runner/disk-volume.ts";
import { LIMITS } from "../../src/limits.ts";
import { MemoryDisk } from "../../src/sandbox/isolate/memory-disk.ts";
import { MemoryVolume } from "../../src/sandbox/isolate/memory-volume.ts";
// A checkpoint is one instant of the disk, and the home folder and /tmp never keep it from being saved.
import { PAUSED_READ_BYTES } from "../../src/sandbox/workspace/tracking/capture.ts";
import { Mirror } from "../../src/sandbox/workspace/tracking/mirror.ts";
import { PACK_BUFFER_BYTES } from "../../src/sandbox/workspace/tracking/pack-pipe.ts";
import { diskSandbox, MIB, noise, Session } from "./support.ts";

function inMemory(disk = new MemoryDisk()) {
  return { disk, mirror: new Mirror(new MemoryVolume(disk)) };
}

describe("pausing", () => {
  test("much is read while the writers run, and what they change meanwhile is read again", async () => {
    const [session, { at, mirror, writers, snapshot }] = [new Session(), diskSandbox()];
    fs.writeFileSync(at("workspace/large"), noise(PAUSED_READ_BYTES));
    for (const name of ["moved", "rewritten"]) fs.writeFileSync(at(`workspace/${name}`), "old");
    writers.resume = vi.fn().mockImplementationOnce(() => {
      fs.renameSync(at("workspace/moved"), at("tmp/moved"));
      fs.writeFileSync(at("workspace/rewritten"), "new");
    });
    await session.capture(mirror);
    expect(writers.resume).toHaveBeenCalledTimes(2);
    expect((await session.restore(diskSandbox())).snapshot()).toEqual(snapshot());
  });

  test("a writer that changes everything all the time does not put the checkpoint off for ever", async () => {
    const [session, { at, mirror, writers, snapshot }] = [new Session(), diskSandbox()];
    let round = 0;
    writers.pause = () => fs.writeFileSync(at("workspace/large"), noise(PAUSED_READ_BYTES, ++round));
    await session.capture(mirror);
    expect(round).toBe(2);
    expect((await session.restore(diskSandbox())).snapshot()).toEqual(snapshot());
  });

  test.each(["fails", "is cancelled", "is never read"])("writers go on after a pack that %s", async (ending) => {
    const { at, mirror, writers } = diskSandbox();
    let [paused, round] = [0, 0];
    // More than the runner holds in memory, so the last round waits for the reader.
    const size = PACK_BUFFER_BYTES + 4 * MIB;
    writers.pause = () => {
      paused++;
      if (++round <= 2) fs.writeFileSync(at("workspace/a"), noise(size, round));
    };
    writers.resume = () => paused--;
    if (ending === "fails") {
      writers.pause = () => paused++;
      fs.writeFileSync(at("workspace/a"), "");
      fs.truncateSync(at("workspace/a"), LIMITS.workspaceBytes + 1);
      await expect(mirror.pack({ base: null, id: "one" })).rejects.toThrow("over its limit");
    } else {
      const reader = (await mirror.pack({ base: null, id: "one" })).getReader();
      while (round < 2) await reader.read();
      expect(paused).toBe(1);
      fs.rmSync(at("workspace/a"));
      await (ending === "is cancelled" ? reader.cancel() : mirror.pack({ base: null, id: "two" }));
    }
    await expect.poll(() => paused).toBe(0);
  });

  test("an upload is applied while the writers are paused", async () => {
    const [session, sandbox] = [new Session(), diskSandbox()];
    await session.upload({ path: "sent" }, "sent");
    const seen = [];
    sandbox.writers.pause = sandbox.writers.resume = () => seen.push(fs.existsSync(sandbox.at("workspace/sent")));
    await session.restore(sandbox);
    expect(seen).toEqual([false, true]);
  });

  test("in memory, a write waits for the pause", async () => {
    const { disk, mirror } = inMemory();
    const session = new Session();
    for (let at = 0; at < 50; at++) disk.writeFile(`/workspace/0/${at}`, `${at}`);
    const moving = (async () => {
      for (let at = 0; at < 40; at++) await disk.change(() => disk.move(`/workspace/${at}`, `/workspace/${at + 1}`));
    })();
    for (let round = 0; round < 10; round++) {
      await session.capture(mirror);
      expect((await session.files()).size).toBe(52);
    }
    await moving;
  });
});

test.each([
  ["true", true],
  ["cat workspace/folder/file", true],
  ["cp -p workspace/folder/file copy; echo new > workspace/folder/file; touch -r copy workspace/folder/file", false],
  ["touch -r workspace/folder copy; touch workspace/folder/other; touch -r copy workspace/folder", false],
  ["rm workspace/folder/file", false],
  ["chmod 700 workspace/folder", false],
  ["ln -sfn elsewhere workspace/link", false],
  ["touch tmp/first", false],
])("after `%s`, a quick look finds all files in the checkpoint: %s", async (command, isSaved) => {
  const [session, { at, root, mirror }] = [new Session(), diskSandbox()];
  fs.mkdirSync(at("workspace/folder"));
  fs.writeFileSync(at("workspace/folder/file"), "old\n");
  fs.symlinkSync("folder", at("workspace/link"));
  // Stats prove nothing until a scan has found them older than the file system's tick.
  await vi.waitUntil(() => session.capture(mirror).then(() => mirror.checkpointOfAll()), { timeout: 30_000 });
  execFileSync("bash", ["-c", command], { cwd: root });
  expect(await mirror.checkpointOfAll()).toBe(isSaved ? session.checkpoint : undefined);
});

describe("a root that cannot be saved", () => {
  const sparse = (file, size) => (fs.writeFileSync(file, ""), fs.truncateSync(file, size));
  const deep = "for i in $(seq 17); do n=$(printf %0250d $i); mkdir $n; cd $n; done";

  test.each([
    ["too large", "tmp", "room for only", (root) => sparse(`${root}/huge`, LIMITS.optionalRootBytes + 1)],
    ["too deep", "home/belay", "a path may have", (cwd) => execFileSync("bash", ["-c", deep], { cwd })],
  ])("as it is %s is dropped, counts as lost, and is saved again once it can be", async (_, name, reason, spoil) => {
    const [session, sandbox] = [new Session(), diskSandbox()];
    const roots = ["home/belay", "tmp", "workspace"];
    for (const root of roots) fs.writeFileSync(sandbox.at(`${root}/kept`), root);
    await session.capture(sandbox.mirror);
    spoil(`${sandbox.root}/${name}`);
    try {
      await session.capture(sandbox.mirror);
      const next = await session.restore(diskSandbox());
      expect(next.lost).toEqual([expect.stringMatching(`^The files in /${name} are lost.*${reason}`)]);
      expect([...next.snapshot().keys()].map(String).sort()).toEqual(
        roots.flatMap((root) => (root === name ? [] : `${root}/kept`)),
      );
    } finally {
      execFileSync("bash", ["-c", "rm -rf huge 0*"], { cwd: `${sandbox.root}/${name}` });
    }
    await session.capture(sandbox.mirror);
    const last = await session.restore(diskSandbox());
    expect([last.lost, last.snapshot()]).toEqual([[], sandbox.snapshot()]);
  });

  test("a restore leaves out what the disk has no room for, and leaves the mode of /tmp alone", async () => {
    const [session, sandbox, next] = [new Session(), diskSandbox(), diskSandbox()];
    for (const root of ["workspace", "tmp"]) fs.writeFileSync(sandbox.at(`${root}/kept`), "kept");
    fs.writeFileSync(sandbox.at("home/belay/large"), noise(MIB));
    await session.capture(sandbox.mirror);
    fs.chmodSync(next.at("tmp"), 0o1777);
    using _ = vi.spyOn(DiskVolume.prototype, "freeBytes").mockReturnValue(MIB);
    expect((await session.restore(next)).lost).toEqual([expect.stringMatching(/home\/belay are lost.*no room/)]);
    expect([[...next.snapshot().keys()], fs.statSync(next.at("tmp")).mode]).toEqual([
      ["workspace/kept", "tmp/kept"],
      0o41777,
    ]);
  });

  test("a smaller sandbox drops what it has no room for, and reports that once", async () => {
    const [session, sandbox] = [new Session(), diskSandbox()];
    sparse(sandbox.at("tmp/large"), LIMITS.isolateDiskBytes);
    for (const root of ["workspace", "home/belay"]) fs.writeFileSync(sandbox.at(`${root}/kept`), "kept");
    await session.capture(sandbox.mirror);
    const { disk, mirror, lost } = await session.restore(inMemory());
    expect(lost).toEqual([expect.stringContaining("/tmp are lost")]);
    disk.writeFile("/tmp/new", "new");
    await session.capture(mirror);
    const next = await session.restore(diskSandbox());
    expect([next.lost, [...next.snapshot().keys()]]).toEqual([[], ["workspace/kept", "home/belay/kept", "tmp/new"]]);
  });
});
