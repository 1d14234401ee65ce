import { builtinModules } from "node:module";
import { build, type Plugin } from "esbuild";
import type { WorkerEntry } from "../project/worker-entry.ts";
import { projectPath } from "./project.ts";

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

/**
 * The Worker as one module, with the settings that `wrangler deploy` gives esbuild. A dynamic import is still
 * evaluated only when it is reached. Nothing is written, so runs cannot disturb each other.
 */
export async function bundleWorker({ main, alias, minify = true }: WorkerEntry): Promise<string> {
  const { outputFiles } = await build({
    absWorkingDir: projectPath(),
    entryPoints: [main],
    bundle: true,
    write: false,
    format: "esm",
    target: "es2024",
    supported: { using: true },
    minify,
    keepNames: true,
    conditions: ["workerd", "worker", "browser"],
    external: ["cloudflare:*"],
    loader: { ".sql": "text", ".txt": "text", ".html": "text" },
    define: { "process.env.NODE_ENV": '"production"', "navigator.userAgent": '"Cloudflare-Workers"' },
    plugins: [nodeModules, aliases(alias)],
    logLevel: "silent",
  });
  return outputFiles.map((file) => file.text).join("");
}
