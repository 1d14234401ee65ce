import { builtinModules } from "node:module";
import { build, type BuildOptions, type Plugin } from "esbuild";
import { cached, type Made } from "../disk/cache.ts";
import { projectPath } from "./project.ts";
import type { WorkerEntry } from "./worker-entry.ts";

const NODE_MODULE = new RegExp(`^(node:.+|${builtinModules.join("|")})$`);

/** workerd has Node's modules but no `require`, so a CommonJS package reaches them through an import. */
const nodeModules: Plugin = {
  name: "node-modules",
  setup(bundler) {
    bundler.onResolve({ filter: NODE_MODULE }, ({ path, kind }) => {
      const name = path.startsWith("node:") ? path : `node:${path}`;
      return kind === "require-call" ? { path: name, namespace: "required" } : { path: name, external: true };
    });
    bundler.onLoad({ filter: /./, namespace: "required" }, ({ path }) => ({
      contents: `import builtin from "${path}"; module.exports = builtin;`,
    }));
  },
};

/** As in wrangler, and unlike in esbuild, an alias leaves a package's subpaths alone. */
function aliases(alias: WorkerEntry["alias"]): Plugin {
  return {
    name: "aliases",
    setup(bundler) {
      for (const [name, path] of Object.entries(alias)) {
        bundler.onResolve({ filter: new RegExp(`^${name}$`) }, () => ({ path }));
      }
    },
  };
}

/** The settings that `wrangler deploy` gives esbuild. */
export const WORKER_BUILD = {
  absWorkingDir: projectPath(),
  bundle: true,
  format: "esm",
  target: "es2024",
  supported: { using: true },
  conditions: ["workerd", "worker", "browser"],
  external: ["cloudflare:*"],
  loader: { ".sql": "text", ".txt": "text", ".html": "text" },
  define: { "process.env.NODE_ENV": '"production"', "navigator.userAgent": '"Cloudflare-Workers"' },
  plugins: [nodeModules],
  logLevel: "silent",
} satisfies BuildOptions;

async function bundle({ main, alias, minify = true, keep_names = false }: WorkerEntry): Promise<Made<string>> {
  const { outputFiles, metafile } = await build({
    ...WORKER_BUILD,
    entryPoints: [main],
    write: false,
    metafile: true,
    minify,
    keepNames: keep_names,
    plugins: [...WORKER_BUILD.plugins, aliases(alias)],
  });
  const inputs = [import.meta.filename, "package.json", "tsconfig.json", ...Object.keys(metafile.inputs)];
  return {
    value: outputFiles.map((file) => file.text).join(""),
    inputs: inputs.map((input) => projectPath(input)),
  };
}

/** The Worker as one module. A dynamic import is still evaluated only when it is reached. */
export async function bundleWorker(entry: WorkerEntry): Promise<string> {
  // A team's bundle is not kept: what its imports mean depends on more than the files that were read.
  const isOwn = Object.keys(entry.alias).length === 0;
  return isOwn ? cached(JSON.stringify(entry), () => bundle(entry)) : (await bundle(entry)).value;
}
