import { randomUUID } from "node:crypto";
import { cp, mkdir, readFile, rename, writeFile } from "node:fs/promises";
import { createRequire } from "node:module";
import path from "node:path";
import { build, type Plugin } from "esbuild";

const ROOT = path.dirname(import.meta.dirname);

const ENTRIES = {
  runner: "container/runner/main.ts",
  "sandbox-shim": "container/shim/main.ts",
  browser: "container/browser/main.ts",
};
const SCRIPTS = [
  "belay-checkpoint",
  "belay-preview",
  "image/install-tools",
  "image/on-first-use",
  "image/tolerate-eof.c",
];

/** CommonJS dependencies call `require`, which a module does not have. */
const BANNER = `#!/usr/bin/env node
import { createRequire as createBundleRequire } from "node:module";
const require = createBundleRequire(import.meta.url);`;

/** An `import` of one of Node's modules loads all of its lazy parts. For `node:http`, that doubles the start-up time. */
const lazyNodeModules: Plugin = {
  name: "lazy-node-modules",
  setup(bundler) {
    bundler.onResolve({ filter: /^node:/ }, ({ path: name }) => ({ path: name, namespace: "builtin" }));
    bundler.onLoad({ filter: /./, namespace: "builtin" }, ({ path: name }) => ({
      contents: `module.exports = process.getBuiltinModule("${name}");`,
    }));
  },
};

interface Programs {
  /** The text of each executable, by its file name. */
  value: Record<string, string>;
  /** The files that they were made from. */
  inputs: string[];
}

/** Writes to a temporary file and renames it, so that no reader sees a half-written program. */
async function writeProgram(outFile: string, text: string): Promise<void> {
  const draft = `${outFile}.${randomUUID()}`;
  await mkdir(path.dirname(outFile), { recursive: true });
  await writeFile(draft, text, { mode: 0o755 });
  await rename(draft, outFile);
}

export async function writePrograms(outDir: string, programs: Programs["value"]): Promise<void> {
  await Promise.all(Object.entries(programs).map(([name, text]) => writeProgram(path.join(outDir, name), text)));
}

/** A checkout on Windows may have changed the line endings. */
async function readScript(file: string): Promise<{ path: string; text: string }> {
  return { path: file, text: (await readFile(file, "utf8")).replaceAll("\r", "") };
}

/**
 * Makes the scripts, and `NAME.mjs` for each entry and each of `moreEntries`. The bundles need nothing but Node, and the
 * browser's needs Playwright. Their sources use `import * as z`, since esbuild cannot drop the unused parts of
 * `{ z }`.
 */
export async function bundlePrograms(moreEntries: Record<string, string> = {}): Promise<Programs> {
  const { outputFiles, metafile } = await build({
    entryPoints: { ...ENTRIES, ...moreEntries },
    absWorkingDir: ROOT,
    outdir: "dist",
    outExtension: { ".js": ".mjs" },
    bundle: true,
    platform: "node",
    format: "esm",
    target: "node24",
    banner: { js: BANNER },
    plugins: [lazyNodeModules],
    write: false,
    metafile: true,
  });
  const scripts = SCRIPTS.map((name) => path.join(import.meta.dirname, name));
  const inputs = [import.meta.filename, ...scripts, "package.json", "tsconfig.json", ...Object.keys(metafile.inputs)];
  const files = [...outputFiles, ...(await Promise.all(scripts.map(readScript)))];
  return {
    value: Object.fromEntries(files.map((file) => [path.basename(file.path), file.text])),
    inputs: inputs.map((input) => path.resolve(ROOT, input)),
  };
}

/** Playwright reads files beside its code, so it cannot be bundled. */
export function playwrightFolder(): string {
  return path.dirname(createRequire(import.meta.url).resolve("playwright-core/package.json"));
}

/** Writes the programs of the sandbox image into `outDir`, and returns the files that they were made from. */
export async function buildRunner(outDir = path.join(import.meta.dirname, "dist")): Promise<string[]> {
  const { value, inputs } = await bundlePrograms();
  await writePrograms(outDir, value);
  // Its types and its web viewers are nearly half of Playwright, and the browser needs neither.
  const filter = (file: string): boolean => !/playwright-core.(types|lib.vite)$/.test(file);
  await cp(playwrightFolder(), path.join(outDir, "playwright-core"), { recursive: true, filter });
  return [...inputs, path.join(playwrightFolder(), "package.json")];
}

if (import.meta.main) await buildRunner();
