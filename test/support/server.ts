import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import Anthropic from "@anthropic-ai/sdk";
import { tether } from "../../bin/tether.js";
import { projectPath } from "../../cli/dev/project.ts";
import { localSandboxProblem } from "../../cli/local-sandbox/index.ts";
import type { Tier } from "../../src/core/config.ts";
import { SETTING_NAMES } from "../../src/settings.ts";
import { writeMigratedState } from "./migrated-state.ts";
import { available } from "./programs.ts";

const API_KEY = "test-key-0123456789abcdef0123456789abcdef";
/** A test whose subject is the same on every tier is skipped then, since `test:e2e` runs it. */
export const isUnderDocker = process.env.TEST_TIER === "container";
const localProblem = isUnderDocker ? undefined : await localSandboxProblem();

/** The tiers to test in this run: the container tier under `npm run test:docker`, else the others. */
export function testTiers(): Tier[] {
  if (isUnderDocker) return ["container"];
  return available("bubblewrap", localProblem) ? ["isolate", "local"] : ["isolate"];
}

/** A process and all that descend from it, each as `{pid, command}`. */
export function family(root: number) {
  const processes = execFileSync("ps", ["-A", "-o", "pid=,ppid=,comm="], { encoding: "utf8" })
    .trim()
    .split("\n")
    .map((line) => line.trim().split(/\s+/))
    .map(([pid, parent, command]) => ({ pid: Number(pid), parent: Number(parent), command }));
  type Member = (typeof processes)[number];
  const withChildren = (member: Member): Member[] => [
    member,
    ...processes.filter((p) => p.parent === member.pid).flatMap(withChildren),
  ];
  return processes.filter(({ pid }) => pid === root).flatMap(withChildren);
}

function signalUnlessGone(pid: number, signal: NodeJS.Signals) {
  try {
    process.kill(pid, signal);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ESRCH") throw error;
  }
}

/**
 * Starts `belay dev ...args` in the folder `home`, which also takes its record and its temp files. It sees no setting
 * but `settings`: an empty value hides the one in `.dev.vars`.
 */
export function spawnDev(home: string, args: string[], settings = {}, program = "cli/main.ts") {
  const blanks = Object.fromEntries(SETTING_NAMES.map((name) => [name, ""]));
  const child = spawn(process.execPath, [projectPath(program), "dev", ...args], {
    cwd: home,
    detached: true,
    stdio: ["ignore", "pipe", "pipe"],
    env: { ...process.env, ...blanks, XDG_STATE_HOME: home, TMPDIR: home, INIT_CWD: home, ...settings },
  });
  tether(child, "TERM");
  const listening = Promise.withResolvers<string>();
  const dev = {
    child,
    output: "",
    /** Resolves to the exit code, once the output is complete. */
    exited: once(child, "close").then(([code]) => code),
    /** Resolves to the address, or rejects with the output. */
    listening: () =>
      Promise.race([
        listening.promise,
        dev.exited.then((code) => Promise.reject(new Error(`belay dev exited with ${code}:\n${dev.output}`))),
      ]),
    /** SIGKILL to it and all that it started. They are frozen first, so none sees another die. */
    async kill() {
      if (child.exitCode === null && child.signalCode === null) {
        signalUnlessGone(-child.pid!, "SIGSTOP");
        for (const { pid } of family(child.pid!)) signalUnlessGone(pid, "SIGKILL");
        signalUnlessGone(-child.pid!, "SIGKILL");
      }
      await dev.exited;
    },
  };
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding("utf8").on("data", (text) => {
      dev.output += text;
      const url = /listening on (\S+)\n/.exec(dev.output)?.[1];
      if (url) listening.resolve(url);
    });
  }
  return dev;
}

interface Launch {
  tier: Tier;
  settings?: Record<string, string>;
  /** Stands in for the `belay` command. */
  program?: string;
  /** Fills the server's folder before its first start. */
  prepare?: (home: string) => void;
}

/** A real `belay dev` in a child process, with state of its own. */
export async function launchBelay({ tier, settings = {}, program, prepare }: Launch) {
  const home = mkdtempSync(path.join(tmpdir(), "belay-"));
  if (prepare) prepare(home);
  else await writeMigratedState(path.join(home, ".belay"));
  const apiKey = settings.BELAY_API_KEY ?? API_KEY;
  const runs: ReturnType<typeof spawnDev>[] = [];
  const start = (port: string, more = {}) => {
    const args = ["--port", port, "--sandbox", tier === "container" ? "docker" : tier];
    runs.push(spawnDev(home, args, { ...settings, ...more, BELAY_API_KEY: apiKey }, program));
    return runs.at(-1)!.listening();
  };
  const kill = () => runs.at(-1)!.kill();
  const close = async () => {
    runs.at(-1)!.child.kill("SIGTERM");
    await runs.at(-1)!.exited;
    rmSync(home, { recursive: true, force: true, maxRetries: 5 });
  };
  const url: string = await start("0").catch(async (error) => {
    await close();
    throw error;
  });
  return {
    url,
    apiKey,
    /** As `XDG_STATE_HOME`, it lets a client command find this server. */
    home,
    client: new Anthropic({ baseURL: url, apiKey }),
    /** All that it has printed, over every start. */
    get output(): string {
      return runs.map((run) => run.output).join("");
    },
    kill,
    /** Starts it again with the same address and state, after a kill if it still runs. */
    async restart(moreSettings = {}) {
      await kill();
      await start(new URL(url).port, moreSettings);
    },
    close,
  };
}
