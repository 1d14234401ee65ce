/** Lets work run concurrently until it is closed. Only one caller at a time may close it. */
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
}
