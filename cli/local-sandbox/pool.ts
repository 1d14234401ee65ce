import type { StartRequest } from "../../src/sandbox/local/wire.ts";
import { type Launch, LocalSandbox } from "./sandbox.ts";

/** A host's sandboxes, by name. */
export class SandboxPool {
  readonly #common: Omit<Launch, keyof StartRequest>;
  readonly #capacity: number;
  /** Holds a sandbox from the moment it is asked for, so that a stop never misses one that is still starting. */
  readonly #byName = new Map<string, Promise<LocalSandbox>>();
  readonly #removals = new Set<Promise<void>>();

  constructor(common: Omit<Launch, keyof StartRequest>, capacity: number) {
    this.#common = common;
    this.#capacity = capacity;
  }

  async start(name: string, request: StartRequest): Promise<void> {
    const stopped = this.stop(name);
    if (this.#byName.size >= this.#capacity) {
      throw new Error(`This server already runs ${this.#capacity} sandboxes, which is its limit. Idle ones stop soon.`);
    }
    const starting = stopped.then(() => LocalSandbox.start({ ...this.#common, ...request }));
    this.#byName.set(name, starting);
    const forget = (): void => {
      this.#removals.delete(removal);
      if (this.#byName.get(name) === starting) this.#byName.delete(name);
    };
    const removal = starting.then((sandbox) => sandbox.removed).then(forget, forget);
    this.#removals.add(removal);
    await starting;
  }

  async find(name: string): Promise<LocalSandbox | undefined> {
    return this.#byName.get(name)?.catch(() => undefined);
  }

  async stop(name: string): Promise<void> {
    const found = this.find(name);
    this.#byName.delete(name);
    await (await found)?.stop();
  }

  /** Returns when no process and no disk is left. */
  async close(): Promise<void> {
    await Promise.all([...this.#byName.keys()].map((name) => this.stop(name)));
    await Promise.all(this.#removals);
  }
}
