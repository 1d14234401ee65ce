// Everything in bin/ runs on Node 20 in a fresh clone, so it is plain JavaScript and imports no package.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { constants } from "node:os";
import path from "node:path";
import { isatty } from "node:tty";
import { ensureNode } from "./node.js";
import { ensurePackages } from "./packages.js";
import { IS_CHECKOUT, ROOT } from "./root.js";
import { tether } from "./tether.js";

const PARENT_POLL_MS = 250;

/**
 * The folder that the user typed the command in. npm runs this project's scripts in its root instead.
 *
 * @param {NodeJS.ProcessEnv} env
 * @param {string} cwd
 * @returns {string}
 */
export function userFolder(env, cwd) {
  const ownScript = env.npm_package_json === path.join(ROOT, "package.json") && cwd === ROOT;
  return (ownScript && env.INIT_CWD) || cwd;
}

/**
 * @param {import("node:child_process").ChildProcess} child
 * @returns {void}
 */
function forwardSignals(child) {
  // A terminal sends Ctrl-C to the child too, which would take ours for a second press.
  const inTerminal = [0, 1, 2].some((descriptor) => isatty(descriptor));
  process.on("SIGINT", () => inTerminal || child.kill("SIGINT"));
  process.on("SIGTERM", () => child.kill("SIGTERM"));
  process.on("SIGHUP", () => child.kill("SIGHUP"));
}

/**
 * npm passes a signal only to the shell that runs the script, which dies without passing it on.
 *
 * @returns {void}
 */
function stopWithNpm() {
  if (process.env.npm_lifecycle_event === undefined) return;
  const parent = process.ppid;
  const poll = setInterval(() => {
    if (process.ppid === parent) return;
    clearInterval(poll);
    process.kill(process.pid, "SIGTERM");
  }, PARENT_POLL_MS).unref();
}

/**
 * @param {import("node:child_process").ChildProcess} child
 * @returns {Promise<void>}
 */
async function endLike(child) {
  await once(child, "exit");
  const signal = child.signalCode;
  process.exitCode = signal ? 128 + constants.signals[signal] : (child.exitCode ?? 1);
  // A shell stops its loop or script only if the command died of the signal itself.
  if (signal) process.removeAllListeners(signal).kill(process.pid, signal);
}

/**
 * Does whatever set-up is missing, then runs the command and ends as it does.
 *
 * @param {string} command
 * @param {string[]} args
 * @param {string} cwd
 * @returns {Promise<void>}
 */
export async function launch(command, args, cwd) {
  try {
    stopWithNpm();
    const node = await ensureNode();
    const folders = (process.env.PATH ?? "").split(path.delimiter);
    if (node !== process.execPath || !folders.includes(path.dirname(node))) folders.unshift(path.dirname(node));
    process.env.PATH = [path.join(ROOT, "node_modules/.bin"), ...folders].join(path.delimiter);
    if (IS_CHECKOUT) await ensurePackages(ROOT);

    const child = spawn(command === "node" ? node : command, args, { cwd, stdio: "inherit" });
    tether(child, "TERM");
    forwardSignals(child);
    await endLike(child);
  } catch (error) {
    console.error(`belay: ${error instanceof Error ? error.message : String(error)}`);
    process.exitCode = 1;
  }
}
