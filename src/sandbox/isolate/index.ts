import type { Runner } from "../../core/ports/sandbox.ts";
import type { Send } from "./network.ts";

/** A runner whose files and shell live in this isolate's memory. `dispose` stops what it is running. */
export async function createIsolateRunner(gateway: Send): Promise<Runner & { dispose(): void }> {
  // The simulation is large, and an object that never uses this tier should not pay to load it.
  const { IsolateRunner } = await import("./isolate-runner.ts");
  return new IsolateRunner(gateway);
}
