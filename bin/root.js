import { existsSync } from "node:fs";
import { homedir } from "node:os";
import path from "node:path";
import { fileURLToPath } from "node:url";

export const ROOT = path.dirname(path.dirname(fileURLToPath(import.meta.url)));

/** As opposed to an installed package, which npm gives no lockfile, and into which nothing may be written. */
export const IS_CHECKOUT = existsSync(path.join(ROOT, "package-lock.json"));

/**
 * @param {string} name
 * @returns {string}
 */
export function userCache(name) {
  return path.resolve(process.env.XDG_CACHE_HOME || path.join(homedir(), ".cache"), "belay", name);
}
