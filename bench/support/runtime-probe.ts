import { on, once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import path from "node:path";
import { setTimeout } from "node:timers/promises";
import { WebSocket } from "ws";
import type { CpuProfile } from "./cpu-profile.ts";

const SAMPLE_MS = 1000;
const MS_PER_TICK = 10;
const PROFILE_INTERVAL_US = 200;

export interface Usage {
  /** The most that the Worker's isolate held, heap and buffers together, just after a garbage collection. */
  isolateBytes: number;
  /** Of the whole workerd process, which also plays R2. */
  processBytes: number;
  processCpuMs: number;
}

async function freePort(): Promise<number> {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

class Inspector implements Disposable {
  readonly #socket: WebSocket;
  #contextId: number | undefined;
  #asked = 0;

  private constructor(url: string) {
    this.#socket = new WebSocket(url);
  }

  static async connect(url: string): Promise<Inspector> {
    const inspector = new Inspector(url);
    await once(inspector.#socket, "open");
    await inspector.#ask("Runtime.enable");
    return inspector;
  }

  get isOpen(): boolean {
    return this.#socket.readyState === WebSocket.OPEN;
  }

  async liveBytes(): Promise<number> {
    // Buffers are freed in the background, which the second collection waits for. The two requests go out together, or
    // the Worker would run between them, and its new garbage would count.
    const [, { usedSize, embedderHeapUsedSize, backingStorageSize }] = await Promise.all([
      this.#ask("Runtime.evaluate", { expression: "gc(); gc()", contextId: this.#contextId }),
      this.#ask("Runtime.getHeapUsage"),
    ]);
    return usedSize + embedderHeapUsedSize + backingStorageSize;
  }

  async profile(work: () => Promise<unknown>): Promise<CpuProfile> {
    await this.#ask("Profiler.enable");
    await this.#ask("Profiler.setSamplingInterval", { interval: PROFILE_INTERVAL_US });
    await this.#ask("Profiler.start");
    await work();
    return (await this.#ask("Profiler.stop")).profile;
  }

  [Symbol.dispose](): void {
    this.#socket.close();
  }

  async #ask(method: string, params = {}) {
    const id = ++this.#asked;
    this.#socket.send(JSON.stringify({ id, method, params }));
    for await (const [data] of on(this.#socket, "message", { close: ["close"] })) {
      const message = JSON.parse(data);
      if (message.method === "Runtime.executionContextCreated") this.#contextId = message.params.context.id;
      if (message.id !== id) continue;
      if (message.error || message.result?.exceptionDetails) throw new Error(`${method}: ${data}`);
      return message.result;
    }
    throw new Error("The inspector hung up.");
  }
}

/** Watches the workerd of a `belay dev` that is started with `settings`, which turn on its inspector. */
export class RuntimeProbe implements Disposable {
  readonly settings: Record<string, string>;
  readonly #folder = mkdtempSync(path.join(tmpdir(), "belay-probe-"));
  readonly #port: number;
  #inspector: Inspector | undefined;

  private constructor(port: number) {
    this.#port = port;
    const workerd = createRequire(import.meta.resolve("miniflare"))("workerd").default;
    const wrapper = path.join(this.#folder, "workerd");
    const script = `#!/bin/sh\necho $$ > "$0.pid"\nexec "$REAL_WORKERD" "$@" --inspector-addr=127.0.0.1:${port}\n`;
    writeFileSync(wrapper, script, { mode: 0o755 });
    this.settings = {
      MINIFLARE_WORKERD_PATH: wrapper,
      MINIFLARE_WORKERD_V8_FLAGS: "--expose-gc",
      REAL_WORKERD: workerd,
    };
  }

  static async create(): Promise<RuntimeProbe> {
    return new RuntimeProbe(await freePort());
  }

  async profile(work: () => Promise<unknown>): Promise<CpuProfile> {
    return (await this.#inspect()).profile(work);
  }

  now(): Promise<Usage> {
    return this.during(async () => ({}));
  }

  async during<T>(work: () => Promise<T>, sampleMs = SAMPLE_MS): Promise<T & Usage> {
    const inspector = await this.#inspect();
    const usage = { isolateBytes: 0, processBytes: 0, processCpuMs: -this.#cpuMs() };
    const working = work();
    const ended = Promise.allSettled([working]);
    do {
      usage.isolateBytes = Math.max(usage.isolateBytes, await inspector.liveBytes());
      usage.processBytes = Math.max(
        usage.processBytes,
        1024 * Number(/VmRSS:\s+(\d+)/.exec(this.#proc("status"))?.[1]),
      );
    } while (!(await Promise.race([ended, setTimeout(sampleMs)])));
    usage.processCpuMs += this.#cpuMs();
    return { ...(await working), ...usage };
  }

  [Symbol.dispose](): void {
    this.#inspector?.[Symbol.dispose]();
    rmSync(this.#folder, { recursive: true });
  }

  /** One connection for each run of workerd, because the end of one can take the next with it. */
  async #inspect(): Promise<Inspector> {
    if (this.#inspector?.isOpen) return this.#inspector;
    return (this.#inspector = await Inspector.connect(`ws://127.0.0.1:${this.#port}/core:user:belay`));
  }

  #cpuMs(): number {
    const [user, system] = this.#proc("stat").split(" ").slice(13, 15);
    return (Number(user) + Number(system)) * MS_PER_TICK;
  }

  #proc(file: string): string {
    return readFileSync(`/proc/${Number(readFileSync(path.join(this.#folder, "workerd.pid")))}/${file}`, "utf8");
  }
}
