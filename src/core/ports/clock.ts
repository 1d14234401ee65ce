/** Time and chance, so that a test can own both. */
export interface Clock {
  now(): number;
  /** Rejects if `signal` aborts first. */
  sleep(ms: number, signal?: AbortSignal): Promise<void>;
  /** In [0, 1). */
  random(): number;
}
