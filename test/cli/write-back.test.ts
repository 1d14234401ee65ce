import { chmodSync, existsSync, readdirSync, readlinkSync, rmSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { packTar } from "modern-tar";
import { describe, expect, it } from "vitest";
import { touchesGit } from "../../cli/folder/paths.ts";
import { contentsOf, folderOf, put, repositoryOf } from "./fixtures.ts";
import { sourceOf, uploadOf, write } from "./round-trip.ts";

/** Each file is its text, or `{link}`, or `{text, mode}`. */
function tarOf(files) {
  return packTar(
    (Array.isArray(files) ? files : Object.entries(files)).map(([name, file]) => {
      const { text = "", mode = 0o644, link } = typeof file === "string" ? { text: file } : file;
      const type = link === undefined ? "file" : "symlink";
      return { header: { name, type, mode, linkname: link, size: Buffer.byteLength(text) }, body: text };
    }),
  );
}

/** Uploads `root`, lets the user do something, then writes back a session that holds `files`. Gives the conflicts. */
async function roundTrip(root, files, meanwhile = () => {}) {
  const start = await uploadOf(root);
  meanwhile();
  return (await write(root, await sourceOf(start, files instanceof Uint8Array ? files : await tarOf(files)))).conflicts;
}

describe("writing back", () => {
  it("creates, changes and deletes what the agent did, and touches nothing else", async () => {
    const root = folderOf({ same: "1", changed: "1", "old/gone": "1", mine: "1" });
    const { ino } = statSync(join(root, "same"));
    const session = { same: "1", changed: "2", "new/deep/file": "2", empty: "", mine: "1" };
    expect(await roundTrip(root, session, () => put(root, { mine: "edited", added: "3" }))).toEqual({});
    expect(contentsOf(root)).toEqual({ ...session, mine: "edited", added: "3" });
    expect(existsSync(join(root, "old"))).toBe(false);
    expect(statSync(join(root, "same")).ino).toBe(ino);
  });

  it("keeps the user's side of every conflict, and writes the rest", async () => {
    const root = folderOf({ both: "1", removed: "1", dropped: "1", agreed: "1", fine: "1" });
    const session = { both: "2", removed: "2", created: "2", agreed: "3", fine: "2" };
    const conflicts = await roundTrip(root, session, () => {
      put(root, { both: "3", dropped: "3", created: "3", agreed: "3" });
      rmSync(join(root, "removed"));
    });
    expect(conflicts).toEqual({
      both: "it was changed here meanwhile",
      dropped: "it was changed here meanwhile",
      removed: "it was deleted here meanwhile",
      created: "something that was not uploaded is in its place",
    });
    expect(contentsOf(root)).toEqual({ both: "3", dropped: "3", created: "3", agreed: "3", fine: "2" });
  });

  it("reads large files that lie between files that it passes over", async () => {
    const small = Object.fromEntries(Array.from({ length: 8 }, (_, index) => [`${index}a`, "same"]));
    const root = folderOf(small);
    const session = Object.keys(small).flatMap((name) => [
      [name, "same"],
      [`${name}-large`, name.repeat(200_000)],
    ]);
    expect(await roundTrip(root, session)).toEqual({});
    expect(contentsOf(root)).toEqual(Object.fromEntries(session));
  });

  it("turns a file into a folder, and a folder into a file", async () => {
    const root = folderOf({ a: "1", "b/c": "1" });
    expect(await roundTrip(root, { "a/x": "2", b: "2" })).toEqual({});
    expect(contentsOf(root)).toEqual({ "a/x": "2", b: "2" });
  });

  it("skips new files that the folder's rules or the agent's ignore", async () => {
    const root = folderOf({ ".gitignore": ".env\n", ".env": "secret" });
    await roundTrip(root, { ".gitignore": "node_modules\n", ".env": "agent's", "node_modules/x/y.js": "" });
    expect(contentsOf(root)).toEqual({ ".gitignore": "node_modules\n", ".env": "secret" });
  });

  it("writes a tracked file that a rule names", async () => {
    const root = put(repositoryOf({ "kept.log": "1" }), { ".gitignore": "*.log" });
    await roundTrip(root, { ".gitignore": "*.log", "kept.log": "2" });
    expect(contentsOf(root)["kept.log"]).toBe("2");
  });

  it("keeps a file's permissions, and takes only the executable bit from the session", async () => {
    const root = folderOf({ private: "1", script: "1" });
    chmodSync(join(root, "private"), 0o600);
    chmodSync(join(root, "script"), 0o640);
    await roundTrip(root, { private: { text: "2", mode: 0o666 }, script: { text: "1", mode: 0o4777 } });
    expect(["private", "script"].map((name) => statSync(join(root, name)).mode & 0o7777)).toEqual([0o600, 0o750]);
  });
});

describe("an untrusted archive", () => {
  it("cannot write into .git, by any spelling", async () => {
    const names = [".git", ".GIT", "sub/.git", ".git.", ".git ", "GIT~1", ".g\u200cit", ".git::$INDEX_ALLOCATION"];
    const root = folderOf();
    await roundTrip(root, Object.fromEntries(names.map((name) => [`${name}/hooks/pre-commit`, "x"])));
    expect(readdirSync(root)).toEqual([]);
    expect([".gitignore", ".github/ci.yml", "a.git/x"].filter(touchesGit)).toEqual([]);
  });

  it("cannot write outside the folder", async () => {
    const outer = folderOf({ "root/a": "1" });
    const paths = ["../escaped", "x/../../escaped", join(outer, "escaped")];
    const conflicts = await roundTrip(join(outer, "root"), [["a", "1"], ...paths.map((path) => [path, "x"])]);
    expect(new Set(Object.keys(conflicts))).toEqual(new Set(paths));
    expect(contentsOf(outer)).toEqual({ "root/a": "1" });
  });

  it("cannot write or delete through a link, the user's or its own", async () => {
    const outside = folderOf({ file: "1" });
    const root = folderOf({ "real/kept": "1", "moved/file": "1" });
    symlinkSync(outside, join(root, "out"));
    const session = { "real/kept": "1", out: { link: outside }, "out/new": "x", in: { link: "real" }, "in/new": "x" };
    const conflicts = await roundTrip(root, session, () => {
      rmSync(join(root, "moved"), { recursive: true });
      symlinkSync(outside, join(root, "moved"));
    });
    expect(Object.keys(conflicts).sort()).toEqual(["in/new", "out/new"]);
    expect(contentsOf(outside)).toEqual({ file: "1" });
    expect(readdirSync(join(root, "real"))).toEqual(["kept"]);
  });

  it("can make only links that stay inside", async () => {
    const root = folderOf();
    const targets = { "a/ok": "../b", up: "../x", absolute: "/etc", hooks: ".git/hooks", here: ".", sly: "here/.." };
    const conflicts = await roundTrip(
      root,
      Object.entries(targets).map(([name, link]) => [name, { link }]),
    );
    expect(Object.keys(conflicts).sort()).toEqual(["absolute", "hooks", "sly", "up"]);
    expect(readlinkSync(join(root, "a/ok"))).toBe("../b");
  });

  it("cannot pass one entry's check and write another of the same name", async () => {
    const root = folderOf();
    const conflicts = await roundTrip(root, [
      ["x", { link: "/etc" }],
      ["x", "harmless"],
    ]);
    expect([conflicts, contentsOf(root)]).toEqual([{}, { x: "harmless" }]);
  });

  it.each([0, 700, 1024])("deletes nothing when it is cut short at byte %i", async (length) => {
    const root = folderOf({ a: "1", b: "1" });
    await expect(roundTrip(root, (await tarOf({ a: "2", b: "1" })).slice(0, length))).rejects.toThrow("truncated");
    expect(contentsOf(root)).toEqual({ a: "1", b: "1" });
  });
});
