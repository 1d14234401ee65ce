// What the configurations of Vitest share.
import { projectPath } from "../../cli/dev/project.ts";

// No test may see a real key or a provider's address.
for (const name of Object.keys(process.env)) {
  if (/^(ANTHROPIC|OPENAI|GEMINI|GOOGLE|CLAUDE|CLOUDFLARE|BELAY)_/.test(name)) delete process.env[name];
}
process.env.WRANGLER_SEND_METRICS = "false";
process.env.CLOUDFLARE_CF_FETCH_ENABLED = "false";
// Tests start the `belay` command many times, and each start would strip and compile the same source.
process.env.NODE_COMPILE_CACHE ??= projectPath("node_modules/.cache/node");

/** These only end a test that hangs, so they leave room for a busy machine. */
export const timeouts = { testTimeout: 180_000, hookTimeout: 300_000 };

export const inNode = {
  setupFiles: ["test/support/seed.ts", "test/support/tidy.ts"],
  // Loading the source afresh for each file would take longer than the tests do.
  isolate: false,
  // Node strips the types itself. Under Vite, each use of an import is a call of a getter.
  experimental: { viteModuleRunner: false, nodeLoader: false },
  ...timeouts,
};
