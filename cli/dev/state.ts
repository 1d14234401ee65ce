import { randomBytes, randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { link, mkdir, readdir, readFile, rm, writeFile } from "node:fs/promises";
import path from "node:path";
import { messageOf } from "../../src/core/errors.ts";
import { hasCode } from "../../src/util/error-code.ts";
import { ifMissing } from "../disk/files.ts";
import { isLocked, tryLock } from "../disk/lock.ts";

/** The wait for a server that is stopping to release the state folder. */
const STATE_LOCK_MS = 3000;
const LOCK_FILE = "server.lock";

/** Where objects, D1 and R2 live. It is wrangler's layout, so `wrangler --persist-to STATE` sees the same data. */
export function storagePath(state: string): string {
  return path.join(state, "v3");
}

export function keyPath(state: string): string {
  return path.join(state, "api-key");
}

async function createState(state: string): Promise<void> {
  try {
    await mkdir(state, { recursive: true, mode: 0o700 });
    // A folder with files in it may be the user's own, which git must go on seeing.
    if ((await readdir(state)).length === 0) await writeFile(path.join(state, ".gitignore"), "*\n");
  } catch (error) {
    throw new Error(`Cannot use ${state} as the state folder: ${messageOf(error)}`, { cause: error });
  }
}

/** Makes the state folder if need be, and keeps every other server out of it. */
export async function lockState(state: string): Promise<Disposable> {
  await createState(state);
  const lock = tryLock(path.join(state, LOCK_FILE), STATE_LOCK_MS);
  if (lock) return lock;
  throw new Error(`Another Belay server is using the state folder ${state}. Stop it, or choose another with --state.`);
}

export function isStateInUse(state: string): boolean {
  const lock = path.join(state, LOCK_FILE);
  return existsSync(lock) && isLocked(lock);
}

export function newKey(): string {
  return `belay_${randomBytes(24).toString("hex")}`;
}

export function keptApiKey(state: string): Promise<string> {
  return keptKey(state, keyPath(state));
}

export function keptVaultKey(state: string): Promise<string> {
  return keptKey(state, path.join(state, "vault-key"));
}

/** A key of the state folder's own, made on first use. */
async function keptKey(state: string, file: string): Promise<string> {
  await createState(state);
  const kept = await readFile(file, "utf8").catch(ifMissing);
  if (kept?.trim() === "") throw new Error(`${file} is empty. Delete it to get a new key.`);
  if (kept !== undefined) return kept.trim();

  // A hard link makes the file appear atomically, and never replaces the key of a server that started at the same time.
  const draft = `${file}.${randomUUID()}`;
  await writeFile(draft, `${newKey()}\n`, { mode: 0o600, flush: true });
  try {
    await link(draft, file);
  } catch (error) {
    if (!hasCode(error, "EEXIST")) throw error;
  } finally {
    await rm(draft);
  }
  return keptKey(state, file);
}
