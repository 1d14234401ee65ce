import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { onTestFinished } from "vitest";
import { spawnDev } from "../support/server.ts";

/** For `vi.waitFor` and `expect.poll`: long enough for any machine. */
export const PATIENCE = { timeout: 50_000, interval: 150 };

/** An empty folder that lasts for one test. */
export function tempHome(): string {
  const home = realpathSync(mkdtempSync(path.join(tmpdir(), "belay-")));
  onTestFinished(() => rmSync(home, { recursive: true, force: true, maxRetries: 5 }));
  return home;
}

/** `spawnDev`, for no longer than the test. */
export function dev(...args: Parameters<typeof spawnDev>) {
  const started = spawnDev(...args);
  onTestFinished(() => started.kill());
  return started;
}

/** The fixture Worker in a process of its own. */
export async function serveFixture(home: string, state: string, tier: string) {
  const server = dev(home, [state, tier], {}, "test/dev/fixtures/serve.ts");
  const url = await server.listening();
  return { ...server, get: async (route: string) => (await fetch(url + route)).json() };
}
