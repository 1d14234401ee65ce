// `layers-1.json.zst` has three layers as release 0.1.0 stored them, with `sha256sum` of the list of their files' sums.
import fs from "node:fs";
import { zstdDecompressSync } from "node:zlib";
import { expect, test } from "vitest";
import { LIMITS } from "../../src/limits.ts";
import { bytesOf, diskSandbox, Session, sha256 } from "../workspace/support.ts";

const stored = JSON.parse(zstdDecompressSync(fs.readFileSync(new URL("layers-1.json.zst", import.meta.url))));

function released() {
  const session = Object.assign(new Session(), { layers: stored.layers, checkpoint: "old" });
  for (const [key, bytes] of Object.entries(stored.objects))
    session.bucket.objects.set(key, Buffer.from(bytes, "base64"));
  return session;
}

function sumsOf({ snapshot }) {
  const files = [...snapshot()].filter(([, file]) => file.sha256).sort(([a], [b]) => (a < b ? -1 : 1));
  return sha256(files.map(([path, file]) => `${file.sha256}  ${path}\n`).join(""));
}

test("layers of format 1 are restored whole, and read without a sandbox", async () => {
  const session = released();
  const sandbox = await session.restore(diskSandbox());
  const files = sandbox.snapshot();
  expect(sumsOf(sandbox)).toBe(stored.sums);
  expect(files.get("workspace/two").firstName).toBe("workspace/one");
  expect([files.get("workspace/link").target, files.get("workspace/a").mode]).toEqual(["a/b", 0o40700]);
  for (const name of ["big", "exact", "empty", "last", "a/b/a-rather-long-name-for-file-7"]) {
    expect(sha256(await bytesOf((await session.read(name)).body))).toBe(files.get(`workspace/${name}`).sha256);
  }
  expect(await session.capture(sandbox.mirror)).toBeUndefined();
});

test("new layers share their content, and merge with them", async () => {
  const session = released();
  const sandbox = await session.restore(diskSandbox());
  fs.renameSync(sandbox.at("workspace/big"), sandbox.at("workspace/moved"));
  expect((await session.capture(sandbox.mirror)).layer.size).toBeLessThan(1000);
  for (let at = 0; at < LIMITS.checkpointLayers; at++) {
    fs.appendFileSync(sandbox.at("workspace/last"), `${at}\n`);
    await session.capture(sandbox.mirror);
  }
  expect(session.layers).not.toContain(stored.layers.at(-1));
  expect((await session.restore(diskSandbox())).snapshot()).toEqual(sandbox.snapshot());
});
