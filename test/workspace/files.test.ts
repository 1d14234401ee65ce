import { execFileSync, spawnSync } from "node:child_process";
import fs from "node:fs";
import { gzipSync } from "node:zlib";
import { packTar, unpackTar } from "modern-tar";
import { describe, expect, test } from "vitest";
import { LIMITS } from "../../src/limits.ts";
import { toStream } from "../../src/workspace/bytes.ts";
import { available } from "../support/programs.ts";
import { bytesOf, deleted, diskSandbox, file, MIB, noise, Session, sha256, symlink } from "./support.ts";

const TAR = { path: "", format: "tar" };
const member = (name, body = "", rest = {}) => ({ header: { name, size: body.length, ...rest }, body });
const link = (name, type, linkname) => ({ header: { name, type, linkname, size: 0 } });
const refusal = (status, text) => ({ status, message: expect.stringContaining(text) });

describe("reading", () => {
  test("an empty workspace is an empty folder", async () => {
    const session = new Session();
    expect(await (await session.read("")).json()).toEqual({ data: [], next_page: null });
    expect(await unpackTar(await bytesOf((await session.read("", TAR)).body))).toEqual([]);
  });

  test("a listing pages through all layers, in order, without what was deleted", async () => {
    const session = new Session();
    const names = Array.from({ length: 2500 }, (_, at) => `${at}-${"x".repeat(60)}`);
    await session.save(...names.map((name) => file(`workspace/${name}/inner`, "")));
    await session.save(deleted(`workspace/${names.pop()}`), file("workspace/\xff", "new", { mtimeUs: 1500 }));
    const entries = [];
    let page;
    do {
      const { data, next_page } = await (await session.read("", { page })).json();
      expect(data.length).toBeLessThanOrEqual(LIMITS.listingEntries);
      entries.push(...data);
      page = next_page;
    } while (page);
    expect(entries.pop()).toEqual({
      name: "\ufffd",
      encoded_name: "%FF",
      type: "file",
      mode: 0o644,
      modified_at: "1970-01-01T00:00:00.001Z",
      size: 3,
      sha256: sha256("new"),
      target: null,
    });
    expect(entries.map(({ name }) => name)).toEqual(names.sort());
    await expect(session.read("", { page: "!" })).rejects.toMatchObject(refusal(400, "page"));
  });

  test("symlinks are followed, but only within /workspace", async () => {
    const session = new Session();
    const links = { near: "dir", far: "/workspace/dir/../near/a", out: "../mnt/b", top: "/", loop: "loop" };
    const symlinks = Object.entries(links).map(([name, target]) => symlink(`workspace/${name}`, target));
    await session.save(file("workspace/dir/a", "a"), file("mnt/b", "b"), ...symlinks);
    expect([await session.text("near/a"), await session.text("far")]).toEqual(["a", "a"]);
    for (const path of ["out", "top"])
      await expect(session.read(path)).rejects.toMatchObject(refusal(404, "leads out"));
    await expect(session.read("loop")).rejects.toMatchObject(refusal(400, "too many symlinks"));
    await expect(session.read("../mnt/b")).rejects.toMatchObject(refusal(400, ".."));
    await expect(session.read("dir/a/b")).rejects.toMatchObject(refusal(404, "There is no"));
    await expect(session.read("dir/a", { format: "tar" })).rejects.toMatchObject(refusal(400, "is a file"));
  });
});

describe("uploading", () => {
  test("a file makes its folders, and keeps the mode of the one that it replaces", async () => {
    const session = new Session();
    await session.save(file("workspace/run", "old", { mode: 0o755 }));
    await session.upload({ path: "run" }, "ne", "w");
    await session.upload({ path: "a/b/empty", size: 0 });
    expect([await session.text("run"), await session.text("a/b/empty")]).toEqual(["new", ""]);
    expect((await session.files()).get("workspace/run").mode).toBe(0o755);
  });

  test("a tar larger than memory should hold is sorted, and the last of two members wins", async () => {
    const session = new Session();
    const members = ["z/1", "y", "z/0", "b", "y", "a"].map((name, at) => member(name, noise(3 * MIB, at)));
    await session.upload({ path: "into", format: "tar" }, await packTar([...members, link("copy", "link", "z/1")]));
    const files = await session.files();
    const wanted = new Map(members.map(({ header, body }) => [header.name, body])).set("copy", members[0].body);
    for (const [name, body] of wanted) expect(files.get(`workspace/into/${name}`).sha256).toBe(sha256(body));
    expect([...session.bucket.objects.keys()]).toEqual([session.layers[0].key]);
    expect(session.bucket.open).toEqual({ reads: 0, uploads: 0 });
  });

  const good = () => packTar([member("fine", noise(2000))]);
  test.each([
    [400, "..", () => packTar([member("a/../../x")])],
    [400, "absolute", () => packTar([member("/etc/x")])],
    [400, "too long", () => packTar([member("n".repeat(256))])],
    [400, "not a file", () => packTar([member("pipe", "", { type: "fifo" })])],
    [400, "a file that it lacks", () => packTar([link("a", "link", "kept/file")])],
    [400, "is not valid", () => packTar([link("a", "symlink", "")])],
    [409, "is a symlink", () => packTar([link("a", "symlink", "/etc"), member("a/x")])],
    [409, "is a symlink", () => packTar([member("link/x")])],
    [409, "is a folder", () => packTar([member("kept")])],
    [409, "is a folder", () => packTar([member(".")])],
    [409, "is a file", () => packTar([member("kept/file/x")])],
    [400, "gzip", async () => gzipSync(await good())],
    [400, "checksum", () => noise(2048)],
    [400, "ends too soon", () => ""],
    [400, "ends too soon", async () => (await good()).subarray(0, 1000)],
    [400, "ends too soon", async () => (await good()).subarray(0, -1024)],
    [400, "follows its end", async () => Buffer.concat([await good(), await good()])],
    [400, "..", () => packTar([member("big", noise(9 * MIB)), member("../x")])],
  ])("a bad tar is refused, and nothing changes: %i %s (%#)", async (status, reason, make) => {
    const session = new Session();
    await session.save(file("workspace/kept/file", "kept"), symlink("workspace/link", "kept"));
    await expect(session.upload(TAR, await make())).rejects.toMatchObject(refusal(status, reason));
    expect([session.bucket.objects.size, await session.text("kept/file")]).toEqual([0, "kept"]);
  });

  test("a body that is too large, cut short or broken off is refused", async () => {
    const session = new Session();
    const upload = (chunks, size) => session.store.upload([], { path: "a", size }, toStream(chunks));
    function* broken() {
      yield noise(10);
      throw new Error("Network connection lost.");
    }
    await expect(upload([], LIMITS.uploadBytes + 1)).rejects.toMatchObject(refusal(413, "100,000,000 bytes"));
    await expect(upload(Array(96).fill(Buffer.alloc(MIB)))).rejects.toMatchObject(refusal(413, "100,000,000 bytes"));
    await expect(upload([noise(5)], 6)).rejects.toMatchObject(refusal(400, "5 bytes, not 6"));
    await expect(upload(broken())).rejects.toMatchObject(refusal(400, "broke off"));
    expect([session.store.hasStaged(), session.bucket.objects.size]).toEqual([false, 0]);
  });
});

const hasGnuTar = spawnSync("tar", ["--version"]).stdout?.includes("GNU");
describe.runIf(available("GNU tar", hasGnuTar ? undefined : "it is not on the PATH"))("with GNU tar", () => {
  test.each(["gnu", "pax"])("a folder goes up as %s and comes down the same", async (format) => {
    const [from, to, session] = [diskSandbox(), diskSandbox(), new Session()];
    const deep = `workspace/${"d".repeat(200)}/\xff\n \xc3\xa9`;
    fs.mkdirSync(from.at(`${deep}/empty`), { recursive: true, mode: 0o750 });
    fs.writeFileSync(from.at(`${deep}/file`), noise(700), { mode: 0o751 });
    fs.symlinkSync("t".repeat(300), from.at("workspace/link"));
    fs.writeFileSync(from.at("workspace/old"), "");
    for (const path of from.snapshot().keys()) fs.lutimesSync(from.at(path), 1e9, 1e9);
    fs.utimesSync(from.at("workspace/old"), "-5", "-5");
    await session.upload(TAR, execFileSync("tar", [`--format=${format}`, "-cC", `${from.root}/workspace`, "."]));
    const input = await bytesOf((await session.read("", TAR)).body);
    execFileSync("tar", ["-xpC", `${to.root}/workspace`], { input, stdio: "pipe" });
    expect(to.snapshot()).toEqual(from.snapshot());
  });
});
