import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { constants } from "node:fs";
import { type FileHandle, open } from "node:fs/promises";
import { Agent, type IncomingMessage, request as send, type ServerResponse } from "node:http";
import path from "node:path";
import type { Readable } from "node:stream";
import { json } from "node:stream/consumers";
import { z } from "zod";
import { type Hop, relay } from "../../container/runner/server-relay.ts";
import { messageOf } from "../../src/core/errors.ts";
import { LIMITS } from "../../src/limits.ts";
import { FORWARDED_HEADER, PROXY_SOCKET, SOCKETS, type StartRequest } from "../../src/sandbox/local/wire.ts";
import { within } from "../../src/util/deadline.ts";
import { ISOLATION } from "./bubblewrap.ts";
import { createDisk, removeFolder } from "./disk.ts";
import { type ProxyOptions, startProxy } from "./egress/proxy.ts";
import { GUEST_PATH } from "./programs.ts";

/** Linux's flag for a descriptor that only names a file. Node has no constant for it. */
const O_PATH = 0o10000000;
/** The shell stays as process 1, where it reaps orphans, until the guest ends. */
const INIT = ["/bin/sh", "-c", '"$@"; exit', "init"];
const BubblewrapInfo = z.object({ "child-pid": z.int().positive() });

export interface Launch extends StartRequest, ProxyOptions {
  hostFolder: string;
  /** bubblewrap's arguments for what the sandbox sees besides its disk. */
  mounts: string[];
}

function spawnBubblewrap(disk: string, { mounts, entrypoint, env }: Launch): ChildProcess {
  const variables = Object.entries(env).flatMap((pair) => ["--setenv", ...pair]);
  const command = [...INIT, GUEST_PATH, ...entrypoint];
  const args = ["--bind", disk, "/", ...ISOLATION, ...mounts, ...variables, "--info-fd", "3", "--", ...command];
  return spawn("bwrap", args, { stdio: ["ignore", "pipe", "pipe", "pipe"] });
}

/** One start of a sandbox. It is ready when `start` returns, and `removed` settles when nothing of it is left. */
export class LocalSandbox {
  readonly removed: Promise<void>;
  readonly #process: ChildProcess;
  readonly #exited: Promise<unknown>;
  readonly #initPid: Promise<number | undefined>;
  readonly #agent = new Agent({ keepAlive: true });
  /** By their paths in the sandbox. */
  readonly #sockets = new Map<string, FileHandle>();
  #running = true;
  #errorOutput = "";
  #inactivityMs: number = LIMITS.sandboxStartMs;
  #inactivity: NodeJS.Timeout | undefined;
  #openRequests = 0;

  static async start(launch: Launch): Promise<LocalSandbox> {
    const disk = await createDisk(launch.hostFolder);
    const proxy = await startProxy(path.join(disk, PROXY_SOCKET), launch).catch(async (error: unknown) => {
      await removeFolder(disk);
      throw error;
    });
    const sandbox = new LocalSandbox(disk, proxy, spawnBubblewrap(disk, launch));
    try {
      await within({ what: "bubblewrap", ms: LIMITS.sandboxStartMs }, () => sandbox.#connect(disk));
      return sandbox;
    } catch (error) {
      await sandbox.stop();
      throw error;
    }
  }

  private constructor(disk: string, proxy: AsyncDisposable, child: ChildProcess) {
    this.#process = child;
    child.on("error", (error) => (this.#errorOutput = error.message));
    child.stderr?.on("data", (chunk: Buffer) => {
      this.#errorOutput = (this.#errorOutput + chunk.toString()).slice(0, LIMITS.runnerErrorChars);
    });
    this.#initPid = json(child.stdio[3] as Readable)
      .then((info) => BubblewrapInfo.parse(info)["child-pid"])
      .catch(() => undefined);
    // bubblewrap outlives process 1, and the kernel lets that end only after all others in its namespace.
    this.#exited = new Promise((resolve) => child.once("close", resolve));
    this.removed = this.#exited.then(() => this.#remove(disk, proxy));
  }

  get running(): boolean {
    return this.#running;
  }

  /** Returns once every process of the sandbox is dead. Its disk goes soon after. */
  async stop(): Promise<void> {
    this.#running = false;
    const initPid = await this.#initPid;
    try {
      const reaped = this.#process.exitCode !== null || this.#process.signalCode !== null;
      if (initPid !== undefined && !reaped) process.kill(initPid, "SIGKILL");
    } catch {
      // The process has just exited by itself.
    }
    await this.#exited;
  }

  setInactivityTimeout(durationMs: number): void {
    this.#inactivityMs = durationMs;
    this.#watchInactivity();
  }

  hopTo(socket: string, route: string, { method }: IncomingMessage): Hop {
    const socketPath = `/proc/self/fd/${this.#sockets.get(socket)?.fd}`;
    return {
      mark: FORWARDED_HEADER,
      open: (headers) =>
        send({ agent: this.#agent, socketPath, method, path: route, headers: { ...headers, host: "sandbox" } }),
    };
  }

  async forward(request: IncomingMessage, response: ServerResponse, socket: string, route: string): Promise<void> {
    this.#openRequests++;
    this.#watchInactivity();
    try {
      await relay(request, response, this.hopTo(socket, route, request));
    } finally {
      this.#openRequests--;
      this.#watchInactivity();
    }
  }

  /**
   * Pins the guest's sockets before any command has run. Connections go through a descriptor, so they follow no link
   * that the sandbox makes later, and a long temp folder does not overrun the 108 bytes of a socket's path.
   */
  async #connect(disk: string): Promise<void> {
    const ready = once(this.#process.stdout as Readable, "data").then(() => true);
    if (!(await Promise.race([ready, this.#exited.then(() => false)]))) {
      throw new Error(`bubblewrap ended at once: ${this.#errorOutput.trim() || "it gave no reason."}`);
    }
    for (const socket of Object.values(SOCKETS)) {
      const pinned = await open(path.join(disk, socket), O_PATH | constants.O_NOFOLLOW);
      if (this.#running) this.#sockets.set(socket, pinned);
      else await pinned.close();
    }
    this.#watchInactivity();
  }

  #watchInactivity(): void {
    clearTimeout(this.#inactivity);
    if (this.#running && this.#openRequests === 0) {
      this.#inactivity = setTimeout(() => void this.stop(), this.#inactivityMs);
    }
  }

  async #remove(disk: string, proxy: AsyncDisposable): Promise<void> {
    this.#running = false;
    clearTimeout(this.#inactivity);
    this.#agent.destroy();
    try {
      await proxy[Symbol.asyncDispose]();
      for (const pinned of this.#sockets.values()) await pinned.close();
      await removeFolder(disk);
    } catch (error) {
      process.emitWarning(`A sandbox's disk was not removed: ${messageOf(error)}`);
    }
  }
}
