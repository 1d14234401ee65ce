import { onTestFinished, vi } from "vitest";

export function sleep(ms: number, signal?: AbortSignal) {
  return new Promise<void>((resolve, reject) => {
    signal?.throwIfAborted();
    const stop = () => {
      clearTimeout(timer);
      reject(signal.reason);
    };
    const timer = setTimeout(() => {
      signal?.removeEventListener("abort", stop);
      resolve();
    }, ms);
    signal?.addEventListener("abort", stop);
  });
}

/** Stops the clock for the rest of the test, and drops the timers of any earlier world. */
export function useVirtualTime() {
  vi.useRealTimers();
  vi.useFakeTimers({ now: Date.UTC(2030, 0, 1), toFake: ["setTimeout", "clearTimeout", "Date"] });
  onTestFinished(() => void vi.useRealTimers());
}

/** Moves from timer to timer until `isDone`. */
export async function runUntil(isDone: () => unknown, what = "the condition", limitMs = 72 * 3_600_000) {
  const deadline = Date.now() + limitMs;
  for (;;) {
    await new Promise(setImmediate);
    if (isDone()) return;
    if (vi.getTimerCount() === 0 || Date.now() > deadline) throw new Error(`Nothing more happens before ${what}.`);
    vi.advanceTimersToNextTimer();
  }
}

/** Moves the clock until `promise` settles. */
export async function finish<T>(promise: Promise<T>): Promise<T> {
  let settled = false;
  promise.finally(() => (settled = true)).catch(() => {});
  await runUntil(() => settled, "an answer");
  return promise;
}

/** Numbers in [0, 1) that depend on `seed` alone. */
export function seededRandom(seed: number) {
  let state = Math.imul(seed, 0x9e3779b1) | 1;
  return () => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (Math.imul(state, 0x2545f491) >>> 0) / 2 ** 32;
  };
}
