import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { mkdir, open, readFile } from "node:fs/promises";
// The server that a client command starts when none is running. It is a process of its own, so that commands can share
// it and a turn outlives its command. It runs in a folder of the user's and never in the current one, which may be a
// stranger's repository: a `.dev.vars` there could send the user's key elsewhere, and a `belay.config.ts` is code.
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { LIMITS } from "../../src/limits.ts";
import type { Server } from "../client/server.ts";
import { tryLock, trySharedLock } from "../disk/lock.ts";
import { userState } from "../disk/paths.ts";
import { findLocalServer } from "./discovery.ts";
import { projectPath } from "./project.ts";

/** How often to check whether the server has started. */
const START_POLL_MS = 100;

/** When a command starts that server. `if_used` is for a command that may be about a session which it holds. */
export type Demand = "always" | "if_used" | "never";

export const onDemandPath = (name = ""): string => path.resolve(userState("server"), name);

/** Each command holds this lock, shared, while it runs. The server takes it for itself before it stops. */
export const CLIENTS_LOCK = "clients.lock";

async function waitFor<Value>(
  what: string,
  look: () => Promise<Value | undefined> | Value | undefined,
): Promise<Value> {
  const deadline = performance.now() + LIMITS.onDemandStartMs;
  while (performance.now() < deadline) {
    const value = await look();
    if (value !== undefined) return value;
    await sleep(START_POLL_MS);
  }
  throw new Error(`Gave up waiting for ${what}. Its output is in ${onDemandPath("server.log")}.`);
}

function sayWhatIsNotRead(note: (text: string) => void): void {
  const isBelay = path.resolve(".") === projectPath();
  const unread = [".dev.vars", "belay.config.ts"].filter((name) => !isBelay && existsSync(name));
  if (unread.length > 0) note(`It does not read this folder's ${unread.join(" or ")}. For that, run belay dev here.`);
}

/** Passes on what the server says until it listens. */
async function start(note: (text: string) => void): Promise<Server> {
  note("No Belay server is running. Starting one, which stops when it is no longer in use.");
  sayWhatIsNotRead(note);
  const logFile = onDemandPath("server.log");
  await using log = await open(logFile, "w", 0o600);
  const child = spawn(process.execPath, [...process.execArgv, projectPath("cli/dev/on-demand-main.ts")], {
    cwd: onDemandPath(),
    detached: true,
    stdio: ["ignore", log.fd, log.fd],
    windowsHide: true,
  });
  let hasEnded = false;
  for (const event of ["error", "exit"]) child.once(event, () => (hasEnded = true));
  child.unref();
  let shown = 0;
  return await waitFor("the server to start", async () => {
    const [hasFailed, server] = [hasEnded, await findLocalServer()];
    const lines = (await readFile(logFile, "utf8")).split("\n").slice(0, -1);
    for (const line of lines.slice(shown)) note(line);
    shown = lines.length;
    if (hasFailed && !server) throw new Error("The server did not start.");
    return server;
  });
}

/** The user's newest running server, or one that is started now. It stays up for as long as `held` is. */
export async function findOrStartServer(
  demand: Demand,
  held: DisposableStack,
  note: (text: string) => void,
): Promise<Server | undefined> {
  const isUsed = existsSync(onDemandPath());
  if (!isUsed) {
    const running = await findLocalServer();
    // Another command may have started it just now, and then this one must hold the lock too.
    if (running ? !existsSync(onDemandPath()) : demand !== "always") return running;
    await mkdir(onDemandPath(), { recursive: true, mode: 0o700 });
  }
  held.use(await waitFor("the server to stop", () => trySharedLock(onDemandPath(CLIENTS_LOCK))));
  const running = await findLocalServer();
  if (running || demand === "never") return running;
  using _turn = await waitFor("another command to start the server", () => tryLock(onDemandPath("start.lock")));
  return (await findLocalServer()) ?? (await start(note));
}
