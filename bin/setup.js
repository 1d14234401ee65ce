import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { tether } from "./tether.js";

const STEP_MS = 20 * 60_000;
const CLAIM_RENEWAL_MS = 2000;
const CLAIM_LIFE_MS = 60_000;

/**
 * Runs one step of the set-up, and gives whether it worked. It prints to stderr, since stdout is the command's.
 *
 * @param {string} command
 * @param {string[]} args
 * @param {string} cwd
 * @returns {Promise<boolean>}
 */
export async function step(command, args, cwd) {
  const child = spawn(command, args, { cwd, stdio: ["ignore", 2, 2] });
  tether(child, "TERM");
  const deadline = setTimeout(() => child.kill("SIGKILL"), STEP_MS);
  try {
    await once(child, "exit");
    return child.exitCode === 0;
  } catch {
    return false;
  } finally {
    clearTimeout(deadline);
  }
}

/**
 * A claim is a file named by its owner's process id. Ids are reused, so it must also have been renewed lately.
 *
 * @param {string} claim
 * @returns {boolean}
 */
function isLive(claim) {
  try {
    process.kill(Number(path.basename(claim)), 0);
    return Date.now() - statSync(claim).mtimeMs < CLAIM_LIFE_MS;
  } catch {
    return false;
  }
}

/**
 * Runs `work` while no other process does so for the folder `claims`. Each claims first and looks second, so of two
 * who come together at least one sees the other. A killed process holds nobody up.
 *
 * @template T
 * @param {string} claims
 * @param {() => Promise<T>} work
 * @returns {Promise<T>}
 */
export async function exclusively(claims, work) {
  mkdirSync(claims, { recursive: true });
  const own = path.join(claims, String(process.pid));
  for (let tries = 1; ; tries++) {
    writeFileSync(own, "");
    const others = readdirSync(claims).map((name) => path.join(claims, name));
    if (!others.some((claim) => claim !== own && isLive(claim))) break;
    rmSync(own);
    if (tries === 3) console.error("belay: waiting for another run to finish the set-up.");
    await sleep(100 + Math.random() * 400);
  }
  const renewal = setInterval(() => writeFileSync(own, ""), CLAIM_RENEWAL_MS);
  try {
    return await work();
  } finally {
    clearInterval(renewal);
    rmSync(own, { force: true });
  }
}
