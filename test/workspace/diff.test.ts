import { applyPatch } from "diff";
import * as fc from "fast-check";
import { expect, test, vi } from "vitest";
import { LIMITS } from "../../src/limits.ts";
import { comparePaths, isWithin } from "../../src/sandbox/workspace/paths.ts";
import { IndexedLayer } from "../../src/sandbox/workspace/storage/indexed-layer.ts";
import { deleted, file, folder, replay, Session, sha256, symlink } from "./support.ts";

async function pagesOf(session, from, to, query = {}) {
  const pages = [];
  let page;
  do {
    const { data, next_page } = await session.store.diff(from, to, { path: "", limit: 1000, page, ...query });
    pages.push(data);
    page = next_page;
  } while (page);
  return pages;
}

/** The changes that `after` makes to `before`. */
async function changes(before, after) {
  const session = new Session();
  await session.save(...before);
  const from = session.layers;
  await session.save(...after);
  return (await pagesOf(session, from, session.layers)).flat();
}

const lines = (count, text) => Array.from({ length: count }, (_, at) => `${text}${at}\n`).join("");

test("a change has both sides and a unified patch", async () => {
  const found = await changes(
    [file("workspace/a b", "one\ntwo\n"), file("workspace/gone/old", "bye")],
    [file("workspace/a b", "one\n2\n"), deleted("workspace/gone"), file("workspace/new\n\xff", "hi\n")],
  );
  expect(found).toMatchObject([
    {
      path: "a b",
      change: "modified",
      before: { type: "file", size: 8 },
      after: { sha256: sha256("one\n2\n") },
      patch: "--- a/a b\t\n+++ b/a b\t\n@@ -1,2 +1,2 @@\n one\n-two\n+2\n",
    },
    {
      path: "gone/old",
      change: "deleted",
      after: null,
      patch: "--- a/gone/old\n+++ /dev/null\n@@ -1,1 +0,0 @@\n-bye\n\\ No newline at end of file\n",
    },
    {
      path: "new\n\ufffd",
      encoded_path: "new%0A%FF",
      change: "added",
      before: null,
      patch: '--- /dev/null\n+++ "b/new\\012\\377"\n@@ -0,0 +1,1 @@\n+hi\n',
    },
  ]);
});

test("only small text gets a patch, and a new mtime is no change", async () => {
  const found = await changes(
    [file("workspace/mode", "x"), file("workspace/touched", "x"), file("workspace/tangled", lines(5000, "a"))],
    [
      file("workspace/binary", "a\0b"),
      file("workspace/large", "x".repeat(LIMITS.patchFileBytes + 1)),
      file("workspace/latin1", Buffer.of(0xe9)),
      symlink("workspace/link", "mode"),
      file("workspace/long", "\n".repeat(LIMITS.patchFileBytes)),
      file("workspace/mode", "x", { mode: 0o755 }),
      file("workspace/tangled", lines(5000, "b")),
      file("workspace/touched", "x", { mtimeUs: 5 }),
    ],
  );
  expect(Object.fromEntries(found.map(({ path, patch }) => [path, patch?.slice(0, 3) ?? null]))).toEqual({
    binary: null,
    large: null,
    latin1: null,
    link: null,
    long: "---",
    mode: "",
    tangled: null,
  });
});

test("any two checkpoints, under any path and at any page size, differ as their files do", async () => {
  const path = fc.array(fc.constantFrom("a", "a.", "b"), { minLength: 1, maxLength: 3 }).map((all) => all.join("/"));
  const texts = ["", "x\n", "x\r\ny", "\ufeffé\nx\n"];
  const record = fc.tuple(path, fc.constantFrom(...texts), fc.nat(4)).map(([name, text, kind]) => {
    const at = `workspace/${name}`;
    return [file(at, text), file(at, text), symlink(at, `to${text}`), deleted(at), folder(at, { emptied: true })][kind];
  });
  const textOf = (entry) => texts.find((text) => sha256(text) === entry?.sha256) ?? "";
  const point = fc.nat(40);
  const query = fc.record({ path: fc.oneof(fc.constant(""), path), limit: fc.integer({ min: 1, max: 4 }) });
  const history = fc.array(record, { maxLength: 40, size: "max" });
  await fc.assert(
    fc.asyncProperty(history, point, point, query, async (records, first, second, query) => {
      const session = new Session();
      const states = [[]];
      for (const one of records) states.push((await session.save(one)) && session.layers);
      const [from, to] = [first, second].map((at) => states[at % states.length]);
      const [before, after] = await Promise.all([from, to].map((layers) => replay(session.store.open(layers))));
      for (const files of [before, after]) for (const [at, { kind }] of files) if (kind === "folder") files.delete(at);
      const expected = [...new Set([...before.keys(), ...after.keys()])]
        .filter((at) => isWithin(at, `workspace${query.path && "/"}${query.path}`))
        .filter((at) => JSON.stringify(before.get(at)) !== JSON.stringify(after.get(at)))
        .sort(comparePaths)
        .map((at) => [at, before.has(at) ? (after.has(at) ? "modified" : "deleted") : "added"]);
      const found = (await pagesOf(session, from, to, query)).flat();
      expect(found.map((change) => [`workspace/${change.path}`, change.change])).toEqual(expected);
      for (const change of found.filter(({ patch }) => patch)) {
        const patched = applyPatch(textOf(change.before), change.patch, { autoConvertLineEndings: false });
        expect(patched).toBe(textOf(change.after));
      }
    }),
  );
});

test("a page's work is bounded, and a shared layer is not walked", async () => {
  using _ = vi.spyOn(LIMITS, "diffPageEntries", "get").mockReturnValue(2000);
  const session = new Session();
  const many = (rest) =>
    Array.from({ length: LIMITS.diffPageEntries + 10 }, (_, at) => file(`workspace/many/${at}`, "", rest));
  await session.save(...many());
  const base = session.layers;
  await session.save(file("workspace/many/7", "new"));
  const seek = vi.spyOn(IndexedLayer.prototype, "seek");
  expect(await pagesOf(session, base, session.layers)).toMatchObject([[{ path: "many/7" }]]);
  expect(seek.mock.calls.length).toBeLessThan(50);
  seek.mockRestore();

  const large = Array.from({ length: 9 }, (_, at) => file(`workspace/z${at}`, "x".repeat(LIMITS.patchFileBytes)));
  await session.save(...many({ mtimeUs: 1 }), ...large);
  expect((await pagesOf(session, base, session.layers)).map((page) => page.length)).toEqual([0, 8, 1]);
});
