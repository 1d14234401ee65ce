import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, readdirSync, statSync, writeFileSync } from "node:fs";
import path from "node:path";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import { ROOT } from "../../bin/root.js";
import { tether } from "../../bin/tether.js";

/** What npm tells a script about this checkout, and every key and setting. Its registry and cache are kept. */
const NOT_INHERITED =
  /^(npm_(?!config_)|npm_config_(local_prefix|loglevel)|INIT_CWD$|NODE$|GIT_|(ANTHROPIC|OPENAI|GEMINI|CLOUDFLARE|BELAY)_)/;

/** A folder of a team that uses Belay, on a machine whose Node is `node`, with nothing of the checkout on its PATH. */
export function teamFolder(folder: string, node: string) {
  cpSync(path.join(import.meta.dirname, "team"), folder, { recursive: true });
  writeFileSync(path.join(folder, "package.json"), '{ "type": "module" }');
  const PATH = [path.dirname(node), ...process.env.PATH.split(path.delimiter).filter((dir) => !dir.startsWith(ROOT))];
  const env = {
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !NOT_INHERITED.test(name))),
    PATH: PATH.join(path.delimiter),
    XDG_STATE_HOME: path.join(folder, "xdg"),
    WRANGLER_SEND_METRICS: "false",
    CLOUDFLARE_CF_FETCH_ENABLED: "false",
  };
  const belay = path.join(folder, "node_modules/.bin/belay");
  const installed = path.join(folder, "node_modules/belay");
  return {
    belay,
    installed,
    async run(command: string, ...args: string[]): Promise<string> {
      const running = promisify(execFile)(command, args, { cwd: folder, env, timeout: 600_000 });
      running.child.stdin.end();
      const { stdout } = await running.catch((error) => Promise.reject(new Error(error.message + error.stdout)));
      return stdout.trim();
    },
    /** Each path in the installed package, with the time of its last change. */
    snapshot: () =>
      readdirSync(installed, { recursive: true }).map((name) => [name, statSync(path.join(installed, name)).mtimeMs]),
    async dev(sandbox: string) {
      const child = spawn(belay, ["dev", "--port=0", `--sandbox=${sandbox}`], {
        cwd: folder,
        env,
        stdio: ["ignore", "pipe", "inherit"],
      });
      tether(child, "TERM");
      const exited = once(child, "exit");
      for await (const line of createInterface({ input: child.stdout })) {
        const url = /listening on (\S+)/.exec(line)?.[1];
        if (url) return { url, [Symbol.asyncDispose]: () => (child.kill(), exited) };
      }
      throw new Error("belay dev ended before it listened.");
    },
  };
}
