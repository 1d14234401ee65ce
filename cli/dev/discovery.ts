import { randomBytes } from "node:crypto";
import { mkdir, mkdtemp, readdir, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
// Each `belay dev` keeps a record in a folder of the user's, and holds a lock beside it for as long as it lives.
import path from "node:path";
import { z } from "zod";
import { ifMissing, replaceFile } from "../disk/files.ts";
import { isLocked, tryLock } from "../disk/lock.ts";
import { userState } from "../disk/paths.ts";

const LocalServer = z.object({ url: z.string(), apiKey: z.string() });
type LocalServer = z.infer<typeof LocalServer>;

const RunRecord = z.object({ version: z.literal(1), scratch: z.string(), server: LocalServer.optional() });
type RunRecord = z.infer<typeof RunRecord>;

const SCRATCH_PREFIX = "belay-dev-";

export interface Run extends AsyncDisposable {
  /** A temp folder that is removed when the run ends, or by the next run if this one is killed. */
  scratch: string;
  /** Lets client commands find the server, until the run ends. */
  announce(server: LocalServer): Promise<void>;
}

const runsFolder = (): string => userState("runs");
const lockOf = (file: string): string => file.replace(/\.json$/, ".lock");

/** Newest first. A record that cannot be read, such as a later version's, is left alone. */
async function readRuns(): Promise<{ file: string; record: RunRecord; alive: boolean }[]> {
  const folder = runsFolder();
  const names = (await readdir(folder).catch(ifMissing)) ?? [];
  const runs = names
    .filter((name) => name.endsWith(".json"))
    .toSorted((a, b) => b.localeCompare(a))
    .map(async (name) => {
      const file = path.join(folder, name);
      return { file, record: RunRecord.parse(JSON.parse(await readFile(file, "utf8"))), alive: isLocked(lockOf(file)) };
    });
  return (await Promise.allSettled(runs)).flatMap((run) => (run.status === "fulfilled" ? [run.value] : []));
}

async function removeRun(file: string, scratch: string): Promise<void> {
  await rm(file, { force: true });
  await rm(lockOf(file), { force: true });
  if (!path.basename(scratch).startsWith(SCRATCH_PREFIX)) return;
  await rm(scratch, { recursive: true, force: true, maxRetries: 3 }).catch(() => {
    // A sandbox can leave files that cannot be removed. They must not stop a start or a stop.
  });
}

/** Records this process as a run, and clears away what killed runs have left. */
export async function beginRun(): Promise<Run> {
  await mkdir(runsFolder(), { recursive: true, mode: 0o700 });
  for (const { file, record, alive } of await readRuns()) if (!alive) await removeRun(file, record.scratch);

  const file = path.join(runsFolder(), `${Date.now()}-${randomBytes(4).toString("hex")}.json`);
  const lock = tryLock(lockOf(file));
  const scratch = await mkdtemp(path.join(tmpdir(), SCRATCH_PREFIX));
  const write = (server?: LocalServer): Promise<void> =>
    replaceFile(file, JSON.stringify({ version: 1, scratch, server } satisfies RunRecord), 0o600);
  await write();
  return {
    scratch,
    announce: write,
    async [Symbol.asyncDispose]() {
      lock?.[Symbol.dispose]();
      await removeRun(file, scratch);
    },
  };
}

/**
 * The user's newest running `belay dev`. A dead one is never returned, since another program may have its port by now.
 */
export async function findLocalServer(): Promise<LocalServer | undefined> {
  return (await readRuns()).find(({ record, alive }) => alive && record.server)?.record.server;
}
