import { spawn } from "node:child_process";

/** The shell waits on a pipe that closes only when this process ends. */
const WATCH = `trap '' INT TERM HUP QUIT; read _; kill -s "$1" "$2"`;

/**
 * Sends `signal` to `child` if this process ends first, even by SIGKILL, which no handler sees.
 *
 * @param {import("node:child_process").ChildProcess} child
 * @param {"TERM" | "KILL"} signal
 * @returns {void}
 */
export function tether(child, signal) {
  if (child.pid === undefined) return;
  const watcher = spawn("/bin/sh", ["-c", WATCH, "belay-tether", signal, String(child.pid)], {
    stdio: ["pipe", "ignore", "ignore"],
  });
  watcher.unref();
  child.once("exit", () => watcher.kill("SIGKILL"));
}
