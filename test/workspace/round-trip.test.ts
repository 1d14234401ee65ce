import fs from "node:fs";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { MemoryDisk } from "../../src/sandbox/isolate/memory-disk.ts";
import { MemoryVolume } from "../../src/sandbox/isolate/memory-volume.ts";
import { fromText, lineageOf, ROOTS, toText } from "../../src/sandbox/workspace/paths.ts";
import { Mirror } from "../../src/sandbox/workspace/tracking/mirror.ts";
import { diskSandbox, noise, remove, Session, sha256 } from "./support.ts";

const anyName = fc
  .uint8Array({ min: 1, minLength: 1, maxLength: 255, size: "medium" })
  .map((bytes) => Buffer.from(bytes).toString("latin1"))
  .filter((name) => !name.includes("/") && name !== "." && name !== "..");
const awkwardName = fc.constantFrom(
  "a b",
  "a\n",
  "a.",
  "\x01",
  "\xff",
  "-",
  "__proto__",
  fromText("é😀"),
  "n".repeat(255),
);
// Most names come from a few, so that changes meet.
const name = fc.oneof({ arbitrary: fc.constantFrom("a", "b", "c"), weight: 6 }, awkwardName, anyName);
const path = fc
  .tuple(fc.constantFrom("workspace", "workspace", ...ROOTS), fc.array(name, { minLength: 1, maxLength: 3 }))
  .map(([root, names]) => [root, ...names].join("/"));
const change = fc.record({
  action: fc.constantFrom("write", "write", "folder", "symlink", "link", "move", "remove", "chmod", "touch"),
  path,
  pick: fc.nat(),
  size: fc.oneof({ arbitrary: fc.nat(40), weight: 30 }, fc.constantFrom(2 ** 20 - 1, 2 ** 20, 2 ** 20 + 1)),
  mode: fc.nat(0o7777).map((mode) => mode | 0o700),
  seconds: fc.integer({ min: -1e9, max: 2e9 }),
  target: fc.oneof(name, fc.constantFrom("../outside", "/nowhere", "a/b")),
});
const rounds = fc.array(fc.array(change, { minLength: 1, maxLength: 12, size: "max" }), { minLength: 1, maxLength: 4 });

function changeDisk({ at, snapshot }, { action, path, pick, size, mode, seconds, target }) {
  const kindAt = (place) => fs.lstatSync(at(place), { throwIfNoEntry: false });
  for (const parent of lineageOf(path).slice(0, -1)) {
    if (kindAt(parent)?.isDirectory()) continue;
    remove(at(parent));
    fs.mkdirSync(at(parent));
  }
  const existing = [...snapshot().keys()];
  const other = existing[pick % existing.length];
  const isApart = other && !lineageOf(path).includes(other) && !lineageOf(other).includes(path);
  const replace = (make) => (remove(at(path)), make(at(path)));
  if (action === "write" && kindAt(path)?.isFile()) fs.writeFileSync(at(path), noise(size, pick));
  else if (action === "write") replace((place) => fs.writeFileSync(place, noise(size, pick)));
  else if (action === "folder") replace(fs.mkdirSync);
  else if (action === "symlink") replace((place) => fs.symlinkSync(Buffer.from(target, "latin1"), place));
  else if (!other) return;
  else if (action === "link" && isApart && kindAt(other).isFile()) replace((place) => fs.linkSync(at(other), place));
  else if (action === "move" && isApart) replace((place) => fs.renameSync(at(other), place));
  else if (action === "remove") remove(at(other));
  else if (action === "chmod" && !kindAt(other).isSymbolicLink()) fs.chmodSync(at(other), mode);
  else if (action === "touch") fs.lutimesSync(at(other), `${seconds}.125`, `${seconds}.125`);
}

function memorySandbox() {
  const files = new MemoryDisk();
  /** Without what memory cannot hold: hard links and microseconds. */
  async function snapshot() {
    const found = new Map();
    const visit = (folder) => {
      for (const [name, { mode, modifiedMs, target, isFile, bytes }] of files.find(`/${toText(folder)}`, false)
        ?.children ?? []) {
        const path = `${folder}/${fromText(name)}`;
        const common = { mode: mode & 0o7777, mtimeMs: modifiedMs };
        found.set(path, target ? { target: fromText(target) } : isFile ? { ...common, sha256: sha256(bytes) } : common);
        visit(path);
      }
    };
    ROOTS.forEach(visit);
    return found;
  }
  return { files, snapshot, mirror: new Mirror(new MemoryVolume(files)) };
}

function coarse(diskSnapshot) {
  const describe = ({ mode, mtimeUs, target, sha256 }) =>
    target ? { target } : { mode: mode & 0o7777, mtimeMs: Math.floor(mtimeUs / 1000), ...(sha256 && { sha256 }) };
  return new Map([...diskSnapshot].map(([path, found]) => [path, describe(found)]));
}

function changeMemory({ files }, { action, path, pick, size, mode, seconds, target }) {
  const at = (place) => `/${toText(place)}`;
  const clear = (place) => files.remove(at(place), { recursive: true, force: true });
  for (const parent of lineageOf(path).slice(0, -1)) {
    if (files.find(at(parent), false)?.isFolder) continue;
    clear(parent);
    files.makeFolder(at(parent));
  }
  clear(path);
  if (action === "remove") return;
  if (action === "symlink") return void files.symlink(toText(target), at(path));
  const node = action === "folder" ? files.makeFolder(at(path)) : files.writeFile(at(path), noise(size, pick));
  if (action === "chmod") node.mode = mode;
  if (action === "touch") node.modifiedMs = seconds * 1000;
}

test("any changes on disk come back on disk, also from a sandbox that was itself restored, and in memory", async () => {
  const property = fc.asyncProperty(rounds, fc.boolean(), async (changes, movesOn) => {
    const session = new Session();
    let sandbox = diskSandbox();
    for (const round of changes) {
      for (const each of round) changeDisk(sandbox, each);
      await session.capture(sandbox.mirror);
      const copy = await session.restore(diskSandbox());
      expect(copy.snapshot()).toEqual(sandbox.snapshot());
      expect(await session.capture(copy.mirror)).toBeUndefined();
      if (movesOn) sandbox = copy;
    }
    expect(await (await session.restore(memorySandbox())).snapshot()).toEqual(coarse(sandbox.snapshot()));
  });
  await fc.assert(property, { numRuns: 40 });
});

test("any changes in memory come back in memory and on disk", async () => {
  const property = fc.asyncProperty(rounds, fc.boolean(), async (changes, movesOn) => {
    const session = new Session();
    let sandbox = memorySandbox();
    for (const round of changes) {
      for (const each of round) changeMemory(sandbox, each);
      await session.capture(sandbox.mirror);
      const copy = await session.restore(memorySandbox());
      expect(await copy.snapshot()).toEqual(await sandbox.snapshot());
      expect(await session.capture(copy.mirror)).toBeUndefined();
      if (movesOn) sandbox = copy;
    }
    expect(coarse((await session.restore(diskSandbox())).snapshot())).toEqual(await sandbox.snapshot());
  });
  await fc.assert(property, { numRuns: 40 });
});

test("any name survives being text", async () => {
  await fc.assert(fc.asyncProperty(anyName, async (bytes) => fromText(toText(bytes)) === bytes));
});
