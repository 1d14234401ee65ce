import { createHash } from "node:crypto";
import { mkdir, readdir, readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import { z } from "zod";
import { LIMITS } from "../../src/limits.ts";
import { replaceFile } from "../disk/replace-file.ts";
import { userState } from "../disk/user-state.ts";
import { inspect } from "./folder.ts";
import type { Manifest } from "./manifest.ts";

// A baseline is what a folder and a session last agreed on. It stays on this machine, where the agent cannot alter it.
const Stored = z.object({ version: z.literal(1), files: z.array(z.tuple([z.string(), z.string()])) });

const store = (): string => userState("baselines");

function fileOf(sessionId: string, root: string): string {
  return join(store(), `${createHash("sha256").update(`${sessionId}\0${root}`).digest("hex")}.json`);
}

/** Empty for a folder that was never uploaded to the session, so that nothing in it can be replaced or deleted. */
export async function loadBaseline(sessionId: string, root: string): Promise<Manifest> {
  const file = fileOf(sessionId, root);
  if (inspect(file) === undefined) return new Map();
  try {
    return new Map(Stored.parse(JSON.parse(await readFile(file, "utf8"))).files);
  } catch (cause) {
    throw new Error(`Cannot read ${file}, the record of what was uploaded. Delete it to go on without.`, { cause });
  }
}

export async function saveBaseline(sessionId: string, root: string, manifest: Manifest): Promise<void> {
  const stored: z.infer<typeof Stored> = { version: 1, files: [...manifest] };
  await mkdir(store(), { recursive: true, mode: 0o700 });
  await replaceFile(fileOf(sessionId, root), JSON.stringify(stored));

  const oldest = Date.now() - LIMITS.cliBaselineMs;
  for (const other of (await readdir(store())).map((name) => join(store(), name))) {
    if ((inspect(other)?.mtimeMs ?? Infinity) < oldest) await rm(other, { force: true });
  }
}
