// What a folder last got from a session, so that the next write brings only what is new. It is kept by checkpoint,
// because a fork shares those with its parent.

import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import { copyFile, mkdir, readdir, readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import { z } from "zod";
import { LIMITS } from "../../src/limits.ts";
import { replaceFile } from "../disk/files.ts";
import { userState } from "../disk/paths.ts";
import type { Blobs } from "./blobs.ts";
import { inspect } from "./folder.ts";
import { digestOf, type Manifest } from "./manifest.ts";
import { isText } from "./merge.ts";

const Stored = z.object({ version: z.literal(1), files: z.array(z.tuple([z.string(), z.string()])) });

const store = (): string => userState("baselines");

function fileOf(point: string, root: string): string {
  return join(store(), `${createHash("sha256").update(`${point}\0${root}`).digest("hex")}.json`);
}

/** The record of the first of `points` that has one. */
export async function loadLastWritten(points: string[], root: string): Promise<Manifest | undefined> {
  const file = points.map((point) => fileOf(point, root)).find((file) => inspect(file) !== undefined);
  if (file === undefined) return undefined;
  try {
    return new Map(Stored.parse(JSON.parse(await readFile(file, "utf8"))).files);
  } catch (cause) {
    throw new Error(`Cannot read ${file}, the record of what was written. Delete it to go on without.`, { cause });
  }
}

export async function saveLastWritten(point: string, root: string, manifest: Manifest): Promise<void> {
  const stored: z.infer<typeof Stored> = { version: 1, files: [...manifest] };
  await mkdir(store(), { recursive: true, mode: 0o700 });
  await replaceFile(fileOf(point, root), JSON.stringify(stored));

  const oldest = Date.now() - LIMITS.cliBaselineMs;
  for (const other of (await readdir(store())).map((name) => join(store(), name))) {
    if ((inspect(other)?.mtimeMs ?? Infinity) < oldest) await rm(other, { force: true });
  }
}

/** Keeps the texts that a later merge will need as its base. */
export async function saveMergeBases(versions: (string | undefined)[], blobs: Blobs): Promise<void> {
  for (const version of versions) {
    if (isText(blobs, version)) await copyFile(blobs.fileOf(version), join(store(), digestOf(version) ?? ""));
  }
}

export async function loadMergeBases(versions: (string | undefined)[], blobs: Blobs): Promise<void> {
  for (const version of versions) {
    if (version === undefined || blobs.has(version)) continue;
    const file = join(store(), digestOf(version) ?? "");
    if (inspect(file) !== undefined) await blobs.add(createReadStream(file), 0);
  }
}
