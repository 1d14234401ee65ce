// Vite would transform some two thousand modules and send them to workerd one by one, for each test file anew.
import { globSync, mkdirSync, mkdtempSync, rmSync } from "node:fs";
import path from "node:path";
import { build } from "esbuild";
import type { Plugin } from "vitest/config";
import { WORKER_BUILD } from "../../cli/dev/bundle.ts";
import { projectPath } from "../../cli/dev/project.ts";

const MAIN = projectPath("src/worker.ts");
const TESTS = globSync(projectPath("test/**/*.workerd.test.ts"));

/** For the pool's `modulesRules`, so that workerd loads the bundle as it is. */
export const BUNDLE_PATTERN = "**/workerd-tests.js";

const quote = JSON.stringify;
const exportAll = (file: string) => `export * from ${quote(file)}; export { default } from ${quote(file)};`;

/** A test file is evaluated by a call, since workerd allows no I/O while a module loads. */
async function bundle(): Promise<string> {
  mkdirSync(projectPath(".wrangler"), { recursive: true });
  const folder = mkdtempSync(projectPath(".wrangler/tests-"));
  process.once("exit", () => rmSync(folder, { recursive: true }));
  const outfile = path.join(folder, path.basename(BUNDLE_PATTERN));
  const loaders = TESTS.map((file) => `${quote(file)}: () => import(${quote(file)})`);
  await build({
    ...WORKER_BUILD,
    stdin: { contents: `${exportAll(MAIN)} export const testFiles = { ${loaders.join()} };`, resolveDir: folder },
    outfile,
    sourcemap: true,
    sourcesContent: false,
    external: [...WORKER_BUILD.external, "vitest"],
    // Only Vite knows the first name. It is a list of exports from the second.
    alias: { "cloudflare:test": "cloudflare:test-internal" },
  });
  return outfile;
}

/** Replaces the Worker and the workerd test files with one bundle, in which they share their modules. */
export function bundleForWorkerd(): Plugin {
  let made: Promise<string> | undefined;
  return {
    name: "bundle-for-workerd",
    enforce: "pre",
    async load(id) {
      if (id !== MAIN && !TESTS.includes(id)) return null;
      const file = await (made ??= bundle());
      return id === MAIN
        ? exportAll(file)
        : `import { testFiles } from ${quote(file)}; await testFiles[${quote(id)}]();`;
    },
  };
}
