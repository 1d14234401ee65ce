import { randomInt } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { LIMITS } from "../../src/limits.ts";

const POLL_MS = 10;
const SCAN_ROUNDS = 5;
const MARKS_PER_RUNNER = 2 ** 24;
/** The sandbox ends with any of these, so no command can get their numbers. */
const OWN_PIDS = new Set([1, process.ppid, process.pid]);

interface Process {
  pid: number;
  parent: number;
  session: number;
  startTicks: number;
  isAlive: boolean;
}

/** The processes of one command. */
export interface Family {
  /** The pid of its shell. */
  session: number;
  /**
   * Its soft limit on file locks. Linux ignores that limit and every descendant inherits it, so it tells who started a
   * daemon, even one that has left the session and wiped its environment.
   */
  mark: number;
}

function readProc(pid: number, file: string): string | undefined {
  try {
    return readFileSync(`/proc/${pid}/${file}`, "latin1");
  } catch {
    return undefined;
  }
}

function inspect(pid: number): Process | undefined {
  const stat = readProc(pid, "stat");
  if (!stat) return undefined;
  // These come after the program's name, which may hold spaces and brackets.
  const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  // A process whose first thread has ended shows as a zombie while its other threads run.
  const isAlive = fields[0] !== "Z" || Number(fields[17]) > 1;
  return { pid, parent: Number(fields[1]), session: Number(fields[3]), startTicks: Number(fields[19]), isAlive };
}

function markOf(pid: number): number {
  return Number(/^Max file locks +(\d+)/m.exec(readProc(pid, "limits") ?? "")?.[1]);
}

function signal(pid: number, name: NodeJS.Signals): void {
  try {
    process.kill(pid, name);
  } catch {
    // It has just ended, or now belongs to another user.
  }
}

/** Finds and stops what commands have started. */
export class Processes {
  readonly #self = inspect(process.pid);
  readonly #firstMark = randomInt(1, 2 ** 24) * MARKS_PER_RUNNER;
  readonly #ownsNamespace: boolean;
  #commands = 0;

  /** With `ownsNamespace`, there are no strangers among the processes, so one that has lost its mark counts too. */
  constructor(ownsNamespace: boolean) {
    this.#ownsNamespace = ownsNamespace;
  }

  newMark(): number {
    return this.#firstMark + (this.#commands++ % MARKS_PER_RUNNER);
  }

  /** Whether a command has left a process behind. `running` are the shells that have not ended. */
  anyOutside(running: Family[]): boolean {
    if (this.#commands === 0) return false;
    return this.#list().some(({ pid, parent, session }) => {
      if (running.some((family) => family.session === session)) return false;
      // One with no parent or session in sight is the kernel's, or was started from outside the sandbox.
      if (this.#ownsNamespace) return parent !== 0 && session !== 0;
      const command = markOf(pid) - this.#firstMark;
      return command >= 0 && command < MARKS_PER_RUNNER;
    });
  }

  /** Asks first, so that programs can remove their lock files, and then kills. */
  async stop(family: Family, options: { detachedToo: boolean }): Promise<void> {
    const members = (): Process[] =>
      this.#list().filter(
        ({ pid, session }) => session === family.session || (options.detachedToo && markOf(pid) === family.mark),
      );
    for (const { pid } of members()) signal(pid, "SIGTERM");
    const killAt = performance.now() + LIMITS.killGraceMs;
    // A process that waits for a dead device cannot be killed, so the killing has an end too.
    const giveUpAt = killAt + LIMITS.killGraceMs;
    for (let left = members(); left.length > 0; left = members()) {
      const now = performance.now();
      // Signalling the group is atomic, so that not even a fork bomb outruns it.
      if (now >= killAt) for (const pid of [-family.session, ...left.map(({ pid }) => pid)]) signal(pid, "SIGKILL");
      if (now >= giveUpAt) return;
      await sleep(POLL_MS);
    }
  }

  /** The live processes that a command could have started. */
  #list(): Process[] {
    const seen = new Map<number, Process | undefined>();
    // A daemon forks and exits while it is being looked at, so look again until nothing is new.
    for (let round = 0; round < SCAN_ROUNDS; round++) {
      const fresh = readdirSync("/proc")
        .map(Number)
        .filter((pid) => pid > 0 && !seen.has(pid));
      if (fresh.length === 0) break;
      for (const pid of fresh) seen.set(pid, OWN_PIDS.has(pid) ? undefined : inspect(pid));
    }
    const { startTicks = 0, session } = this.#self ?? {};
    return [...seen.values()]
      .filter((found) => found !== undefined)
      .filter((found) => found.isAlive && found.startTicks >= startTicks && found.session !== session);
  }
}
