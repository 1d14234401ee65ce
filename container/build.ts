import { randomUUID } from "node:crypto";
import { mkdir, rename, writeFile } from "node:fs/promises";
import path from "node:path";
import { build } from "esbuild";

/** CommonJS dependencies call `require`, which a module does not have. */
const BANNER = `#!/usr/bin/env node
import { createRequire as createBundleRequire } from "node:module";
const require = createBundleRequire(import.meta.url);`;

/** Makes one executable file that needs nothing but Node. A reader never sees it half written. */
export async function bundleProgram(entry: string, outFile: string): Promise<void> {
  const { outputFiles } = await build({
    entryPoints: [entry],
    absWorkingDir: path.dirname(import.meta.dirname),
    bundle: true,
    platform: "node",
    format: "esm",
    target: "node24",
    banner: { js: BANNER },
    write: false,
  });
  const draft = `${outFile}.${randomUUID()}`;
  await mkdir(path.dirname(outFile), { recursive: true });
  await writeFile(draft, outputFiles.map((file) => file.text).join(""), { mode: 0o755 });
  await rename(draft, outFile);
}

/** Writes `runner.mjs` and `sandbox-shim.mjs` into `outDir`, and returns that folder. */
export async function buildRunner(outDir = path.join(import.meta.dirname, "dist")): Promise<string> {
  await Promise.all([
    bundleProgram(path.join(import.meta.dirname, "runner/main.ts"), path.join(outDir, "runner.mjs")),
    bundleProgram(path.join(import.meta.dirname, "shim/main.ts"), path.join(outDir, "sandbox-shim.mjs")),
  ]);
  return outDir;
}

if (import.meta.main) await buildRunner();
