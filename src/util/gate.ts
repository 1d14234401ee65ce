/** Lets work through side by side, until it is closed. One caller at a time may close it. */
export class Gate {
  readonly #inside = new Set<Promise<unknown>>();
  #opening: Promise<void> | undefined;

  async pass<T>(work: () => Promise<T>): Promise<T> {
    while (this.#opening) await this.#opening;
    const running = work();
    this.#inside.add(running);
    try {
      return await running;
    } finally {
      this.#inside.delete(running);
    }
  }

  /** Holds back new work, and waits for the rest to end. Returns the function that opens it again. */
  async close(): Promise<() => void> {
    const { promise, resolve } = Promise.withResolvers<void>();
    this.#opening = promise;
    await Promise.allSettled(this.#inside);
    return () => {
      this.#opening = undefined;
      resolve();
    };
  }

  /** `target`, with each call of these async methods passing the gate. Its calls of its own methods do not. */
  guard<Target extends object>(target: Target, methods: readonly (keyof Target)[]): Target {
    return new Proxy(target, {
      get: (_, name) => {
        const value: unknown = Reflect.get(target, name);
        if (typeof value !== "function") return value;
        const call = value.bind(target) as (...args: unknown[]) => Promise<unknown>;
        return methods.includes(name as keyof Target) ? (...args: unknown[]) => this.pass(() => call(...args)) : call;
      },
      set: (_, name, value) => Reflect.set(target, name, value),
    });
  }
}
