import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempDisposable, readFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import path from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { stripVTControlCharacters } from "node:util";
import { tether } from "../../bin/tether.js";
import { LIMITS } from "../../src/limits.ts";
import { ifMissing } from "../disk/files.ts";

export interface WranglerCall {
  args: string[];
  cwd: string;
  /** Secrets must be passed here, never as arguments. */
  stdin?: string;
  /** Whether its output is shown to the user, which leaves `stdout` empty. */
  shown?: boolean;
}

export interface WranglerOutput {
  stdout: string;
  /** The JSON lines that wrangler writes for programs. */
  report: string;
}

/** Runs one wrangler command, which can ask nothing. Rejects with wrangler's own words if it fails. */
export type Wrangler = (call: WranglerCall) => Promise<WranglerOutput>;

const PROGRAM = fileURLToPath(new URL("bin/wrangler.js", import.meta.resolve("wrangler/package.json")));

function wranglerEnvironment(env: NodeJS.ProcessEnv, reportFile: string): NodeJS.ProcessEnv {
  return {
    WRANGLER_SEND_METRICS: "false",
    ...env,
    // The build command calls `node`, and the user's own may be too old.
    PATH: [path.dirname(process.execPath), env.PATH].join(path.delimiter),
    // The first two would rename the Worker, and the next two would garble JSON or put secrets in wrangler's log.
    CLOUDFLARE_ENV: undefined,
    WRANGLER_CI_OVERRIDE_NAME: undefined,
    WRANGLER_LOG: undefined,
    WRANGLER_LOG_SANITIZE: undefined,
    FORCE_COLOR: "0",
    WRANGLER_HIDE_BANNER: "true",
    WRANGLER_OUTPUT_FILE_PATH: reportFile,
  };
}

/** The wrangler that Belay was tested with, in a child process. */
export function realWrangler(show: (line: string) => void): Wrangler {
  return async ({ args, cwd, stdin = "", shown = false }) => {
    await using scratch = await mkdtempDisposable(path.join(tmpdir(), "belay-wrangler-"));
    const reportFile = path.join(scratch.path, "report");
    const timeout = args[0] === "deploy" ? LIMITS.wranglerDeployMs : LIMITS.wranglerCommandMs;
    const env = wranglerEnvironment(process.env, reportFile);
    const child = spawn(process.execPath, [PROGRAM, ...args], { cwd, env, timeout });
    tether(child, "TERM");
    // A command that ends without reading its input is judged by its exit code.
    child.stdin.on("error", () => undefined).end(stdin);

    const read = async (input: NodeJS.ReadableStream): Promise<string> => {
      if (!shown) return stripVTControlCharacters(await text(input));
      for await (const line of createInterface({ input })) show(line);
      return "";
    };
    const [stdout, stderr] = await Promise.all([read(child.stdout), read(child.stderr), once(child, "close")]);
    if (child.exitCode === 0 && !child.killed) {
      return { stdout, report: (await readFile(reportFile, "utf8").catch(ifMissing)) ?? "" };
    }
    const command = args.filter((word) => !word.startsWith("-")).join(" ");
    const ending = child.killed ? `did not finish in ${timeout / 60_000} minutes` : "failed";
    throw new Error(`\`wrangler ${command}\` ${ending}.\n${stderr.trim() || stdout.trim()}`.trim());
  };
}
