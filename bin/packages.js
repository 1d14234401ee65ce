import { lstatSync, readFileSync } from "node:fs";
import path from "node:path";
import { exclusively, step } from "./setup.js";

/** @typedef {Record<string, { version?: string, integrity?: string, optional?: boolean }>} Packages */

/**
 * Whether what is installed is what the lockfile asks for. An optional package may be for another platform.
 *
 * @param {Packages} wanted
 * @param {Packages} installed
 * @returns {boolean}
 */
export function satisfies(wanted, installed) {
  return Object.entries(wanted).every(([place, { version, integrity, optional }]) => {
    const found = installed[place];
    if (found === undefined) return place === "" || optional === true;
    return found.version === version && found.integrity === integrity;
  });
}

/**
 * @param {string} lockfile
 * @returns {Packages}
 */
function readPackages(lockfile) {
  /** @type {{ packages: Packages }} */
  const { packages } = JSON.parse(readFileSync(lockfile, "utf8"));
  return packages;
}

/**
 * npm writes its own record of `node_modules` last, so an install by hand counts and an interrupted one does not.
 *
 * @param {string} root
 * @returns {boolean}
 */
export function isInstalled(root) {
  const wanted = readPackages(path.join(root, "package-lock.json"));
  try {
    return satisfies(wanted, readPackages(path.join(root, "node_modules/.package-lock.json")));
  } catch {
    return false;
  }
}

/**
 * Runs `npm ci` in `root`, unless its packages are already those of the lockfile.
 *
 * @param {string} root
 * @returns {Promise<void>}
 */
export async function ensurePackages(root) {
  if (isInstalled(root)) return;
  if (lstatSync(path.join(root, "node_modules"), { throwIfNoEntry: false })?.isSymbolicLink()) {
    throw new Error(
      "node_modules does not match package-lock.json. It is a link, so it may be shared, and is left alone.",
    );
  }
  // `npm ci` empties node_modules, so the claims are kept in another folder that git ignores.
  await exclusively(path.join(root, ".wrangler/belay-claims"), async () => {
    if (isInstalled(root)) return;
    console.error("belay: installing packages with npm ci.");
    const flags = ["--include=dev", "--include=optional", "--no-audit", "--no-fund", "--loglevel=error"];
    if (!(await step("npm", ["ci", ...flags], root))) throw new Error("npm ci failed, so nothing was run.");
  });
}
