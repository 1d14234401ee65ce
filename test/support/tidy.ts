import { afterAll, vi } from "vitest";

// Test files share a process, so each leaves it as it found it.
afterAll(() => {
  vi.unstubAllEnvs();
  vi.restoreAllMocks();
  vi.useRealTimers();
});
