import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { SandboxLost } from "../../src/core/errors.ts";
import { LIMITS } from "../../src/limits.ts";
import { MemoryDisk } from "../../src/sandbox/isolate/memory-disk.ts";
import { MemoryVolume } from "../../src/sandbox/isolate/memory-volume.ts";
import { toStream } from "../../src/sandbox/workspace/bytes.ts";
import { Mirror } from "../../src/sandbox/workspace/tracking/mirror.ts";
import {
  bytesOf,
  diskSandbox,
  file,
  folder,
  MIB,
  noise,
  packOf,
  rawPack,
  Session,
  symlink,
  tempFolder,
  throughStore,
} from "./support.ts";

const NOBODY = 65534;
const FIRST = { base: null, id: "first" };

async function started(files = {}) {
  const [session, sandbox] = [new Session(), diskSandbox()];
  const at = (name) => `${sandbox.root}/workspace/${name}`;
  for (const [name, content] of Object.entries(files)) fs.writeFileSync(at(name), content);
  await session.capture(sandbox.mirror);
  return { session, ...sandbox, at };
}

describe("finding changes", () => {
  test("a small edit stores the changed bytes and little more", async () => {
    const { session, mirror, at } = await started({ big: noise(3 * MIB), small: "1" });
    fs.writeFileSync(at("small"), noise(1000));
    expect((await session.capture(mirror)).layer.size).toBeLessThan(1000 + 4096);
    expect(await session.capture(mirror)).toBeUndefined();
  });

  test("a lost pack loses no change", async () => {
    const { session, mirror, at, snapshot } = await started({ edited: "old", removed: "old" });
    fs.writeFileSync(at("edited"), "new");
    fs.rmSync(at("removed"));
    await mirror.pack({ base: session.checkpoint, id: "lost" });
    fs.writeFileSync(at("later"), "new");
    await session.capture(mirror, [at("later")]);
    expect((await session.restore(diskSandbox())).snapshot()).toEqual(snapshot());
  });

  test("an edit that keeps the size and puts the mtime back is found", async () => {
    const { session, mirror, at } = await started();
    for (const text of ["one", "two", "six", "ten"]) {
      fs.writeFileSync(at("file"), text);
      fs.utimesSync(at("file"), 1000, 1000);
      await session.capture(mirror);
      expect(await session.text("file")).toBe(text);
    }
  });

  test("a racy edit, within one tick of the file system's clock, is found by its content", async () => {
    const now = Date.now() + 0.5;
    onTestFinished(() => vi.restoreAllMocks());
    vi.spyOn(Date, "now").mockReturnValue(now);
    for (const method of ["lstatSync", "fstatSync"]) {
      const real = fs[method];
      vi.spyOn(fs, method).mockImplementation((...args) => {
        const stats = real(...args);
        return stats && Object.assign(stats, { ctimeMs: now, mtimeMs: now });
      });
    }
    const { session, mirror, at } = await started({ file: "one" });
    expect(await session.capture(mirror)).toBeUndefined();
    fs.writeFileSync(at("file"), "two");
    await session.capture(mirror);
    expect(await session.text("file")).toBe("two");
  });

  test("touched paths spare the scan, unless a write went through a link", async () => {
    const { session, mirror, at } = await started({ a: "old", b: "old" });
    fs.writeFileSync(at("a"), "new");
    fs.writeFileSync(at("b"), "new");
    await session.capture(mirror, [at("a")]);
    expect([await session.text("a"), await session.text("b")]).toEqual(["new", "old"]);
    fs.symlinkSync("b", at("link"));
    await session.capture(mirror, [at("link")]);
    expect(await session.text("b")).toBe("new");
  });

  test("a base that the sandbox does not know means that it is lost", async () => {
    await expect(diskSandbox().mirror.pack({ base: "other", id: "next" })).rejects.toThrow(SandboxLost);
  });
});

describe("restoring", () => {
  test("snapshot saves but cannot restore: links and modes round-trip, and special files are skipped", async () => {
    const { session, mirror, at, snapshot } = await started({ data: "shared" });
    fs.linkSync(at("data"), at("twin"));
    fs.mkdirSync(at(".venv/bin"), { recursive: true });
    fs.mkdirSync(at(".venv/include"));
    fs.writeFileSync(at(".venv/bin/pip"), "#!python", { mode: 0o755 });
    fs.symlinkSync("/usr/bin/python3", at(".venv/bin/python3"));
    fs.symlinkSync("lib", at(".venv/lib64"));
    execFileSync("mkfifo", [at("pipe")]);
    await session.capture(mirror);
    const expected = snapshot();
    expect(expected.delete("workspace/pipe")).toBe(true);
    expect((await session.restore(diskSandbox())).snapshot()).toEqual(expected);
  });

  test("restore keeps an outward symlink unchecked: the link comes back, and nothing is written through it", async () => {
    const outside = tempFolder();
    fs.writeFileSync(`${outside}/kept`, "kept");
    const session = new Session();
    await session.save(symlink("workspace/a", outside), symlink("workspace/b", `${outside}/kept`));
    await session.save(file("workspace/a/new", "x"), file("workspace/b", "x"), symlink("workspace/c", "../outside"));
    const { at } = await session.restore(diskSandbox());
    expect(fs.readdirSync(outside)).toEqual(["kept"]);
    expect(fs.readFileSync(`${outside}/kept`, "utf8")).toBe("kept");
    expect(fs.readFileSync(at("workspace/a/new"), "utf8")).toBe("x");
    expect(fs.readlinkSync(at("workspace/c"))).toBe("../outside");

    const through = [
      await rawPack([folder("workspace"), symlink("workspace/a", outside), file("workspace/a/new", "")]),
    ];
    await expect(diskSandbox().mirror.restore(FIRST, toStream(through))).rejects.toThrow("is not in a folder");
    expect(fs.readdirSync(outside)).toEqual(["kept"]);
  });

  test("restore succeeds but directory is empty: one that is cut short fails, and can be tried again", async () => {
    const saved = await packOf([file("workspace/a", noise(2 * MIB)), file("workspace/b", "b")]);
    const pack = await bytesOf(await throughStore([saved]));
    const { mirror, at } = diskSandbox();
    await expect(mirror.restore(FIRST, toStream([pack.subarray(0, -1)]))).rejects.toMatchObject({ retryable: true });
    await mirror.restore(FIRST, toStream([pack]));
    expect(fs.readdirSync(at("workspace"))).toEqual(["a", "b"]);
  });

  test("a repeated restore does not undo later work", async () => {
    const session = new Session();
    await session.save(file("workspace/a", "old"));
    const sandbox = await session.restore(diskSandbox());
    fs.writeFileSync(sandbox.at("workspace/a"), "new");
    await session.restore(sandbox);
    expect(fs.readFileSync(sandbox.at("workspace/a"), "utf8")).toBe("new");
  });

  test("an upload into a running sandbox keeps what a process wrote meanwhile", async () => {
    const { session, mirror, at } = await started({ log: "old" });
    const base = session.checkpoint;
    const { keep } = await session.upload({ path: "sent" }, "sent");
    fs.writeFileSync(at("log"), "new");
    await mirror.restore({ base, id: session.checkpoint }, session.store.open(session.layers, keep));
    await session.capture(mirror);
    expect([fs.readFileSync(at("sent"), "utf8"), await session.text("log")]).toEqual(["sent", "new"]);
  });

  test("files that are closed to their own owner round-trip, and stay closed", async () => {
    if (process.geteuid() === 0) {
      process.seteuid(NOBODY);
      onTestFinished(() => process.seteuid(0));
    }
    const { session, mirror, at } = await started();
    fs.mkdirSync(at("closed"));
    fs.writeFileSync(at("closed/secret"), "secret", { mode: 0 });
    fs.chmodSync(at("closed"), 0);
    await session.capture(mirror);
    await session.upload({ path: "closed/more" }, "more");
    const copy = await session.restore(diskSandbox());
    expect([fs.statSync(at("closed")).mode, fs.statSync(copy.at("workspace/closed")).mode]).toEqual([0o40000, 0o40000]);
    await session.capture(copy.mirror);
    expect([await session.text("closed/secret"), await session.text("closed/more")]).toEqual(["secret", "more"]);
    expect((await session.files()).get("workspace/closed/secret").mode).toBe(0);
  });

  test("a workspace too large for the isolate tier says so", async () => {
    const pack = await packOf([file("workspace/big", Buffer.alloc(LIMITS.isolateDiskBytes + 1))]);
    await expect(
      new Mirror(new MemoryVolume(new MemoryDisk())).restore(FIRST, await throughStore([pack])),
    ).rejects.toMatchObject({
      retryable: false,
      message: expect.stringContaining("another tier"),
    });
  });
});
