import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { tether } from "../../bin/tether.js";

/** Runs a short command, and gives its output. */
export function output(command: string, ...args: string[]): string {
  return execFileSync(command, args, { encoding: "utf8", stdio: "pipe", timeout: 300_000 }).trim();
}

export function succeeds(command: string, ...args: string[]): boolean {
  return spawnSync(command, args, { stdio: "ignore", timeout: 60_000 }).status === 0;
}

/** Runs a long command in view, and gives its exit code. */
export async function run(command: string, ...args: string[]): Promise<number> {
  const child = spawn(command, args, { stdio: ["ignore", "inherit", "inherit"] });
  tether(child, "KILL");
  const [code] = await once(child, "exit");
  return code ?? 1;
}
