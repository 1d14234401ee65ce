import { spawnSync } from "node:child_process";
import { existsSync, rmSync, writeFileSync } from "node:fs";
import path from "node:path";
import { userCache } from "./root.js";
import { exclusively, step } from "./setup.js";

const MAJOR = 24;
const MINOR = 9;

/** Where Node can come from, best first. Each installs into the folder that it is given. */
const SOURCES = [
  {
    name: "conda-forge",
    command: "micromamba",
    args: ["create", "--yes", "--quiet", "--override-channels", "--channel=conda-forge", `nodejs=${MAJOR}`, "--prefix"],
    binary: "bin/node",
  },
  {
    name: "npm",
    command: "npm",
    args: ["install", "--no-audit", "--no-fund", "--loglevel=error", `node@${MAJOR}`, "--prefix"],
    binary: "node_modules/node/bin/node",
  },
];

/**
 * @param {string} version As `node --version` prints it.
 * @returns {boolean}
 */
export function isNewEnough(version) {
  const [major = 0, minor = 0] = version.replace(/^v/, "").split(".").map(Number);
  return major > MAJOR || (major === MAJOR && minor >= MINOR);
}

/**
 * The marker `complete` is written last, so an interrupted install is never used.
 *
 * @param {string} cache
 * @returns {string | undefined}
 */
function findInstalled(cache) {
  return SOURCES.filter(({ name }) => existsSync(path.join(cache, name, "complete")))
    .map(({ name, binary }) => path.join(cache, name, binary))
    .find((node) => existsSync(node));
}

/**
 * @param {string} cache
 * @returns {Promise<string>}
 */
async function install(cache) {
  for (const { name, command, args, binary } of SOURCES) {
    if (spawnSync(command, ["--version"]).error) continue;
    const folder = path.join(cache, name);
    const node = path.join(folder, binary);
    console.error(`belay: this is Node ${process.versions.node}. Getting Node ${MAJOR} from ${name}, into ${folder}.`);
    rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
    const installed = await step(command, [...args, folder], cache);
    if (installed && isNewEnough(spawnSync(node, ["--version"], { encoding: "utf8" }).stdout ?? "")) {
      writeFileSync(path.join(folder, "complete"), "");
      return node;
    }
    console.error(`belay: ${name} gave no working Node.`);
  }
  throw new Error(`Node ${MAJOR}.${MINOR} or newer is needed, and could not be fetched. Install it, then try again.`);
}

/**
 * The path of a Node that is new enough: this one, or one in the user's cache, which is fetched on first use.
 *
 * @param {string} [version]
 * @returns {Promise<string>}
 */
export async function ensureNode(version = process.version) {
  if (isNewEnough(version)) return process.execPath;
  const cache = userCache(`node-${MAJOR}-${process.platform}-${process.arch}`);
  return (
    findInstalled(cache) ?? exclusively(path.join(cache, "claims"), async () => findInstalled(cache) ?? install(cache))
  );
}
