// `npm run test:docker [-- VITEST ARGUMENTS | --images-only]`: the container tier's tests, on a real engine, with no registry.
import { accessSync, mkdirSync } from "node:fs";
import path from "node:path";
import { tryLock } from "../../cli/disk/lock.ts";
import { available } from "../support/programs.ts";
import { run, succeeds } from "./commands.ts";
import { startEngine } from "./engine.ts";
import { buildImages, debianMirror, SIDECAR_IMAGE } from "./images.ts";

/** The others do nothing that depends on the tier. */
const END_TO_END = [
  "main-job",
  "browser",
  "kills",
  "computer",
  "real-programs",
  "egress",
  "credentials",
  "setup",
  "prepared",
  "previews",
].map((name) => `test/e2e/${name}.test.ts`);
const SUITES = ["test/docker/", "test/sandbox/contract.test.ts", "test/deploy/doctor-live.test.ts", ...END_TO_END];
const PROJECTS = ["--project=lean", "--project=e2e"];
const PROGRAMS = ["docker", "dockerd", "docker-proxy", "tini", "mmdebstrap", "ip", "pgrep", "unshare", "nsenter"];
/** Not under root's home, which the engine's user cannot enter. */
const CACHE = "/var/cache/belay-test-docker";

function problem(): string | undefined {
  if (process.platform !== "linux" || process.getuid() !== 0) return "run them as root on Debian";
  const missing = PROGRAMS.filter((program) => !succeeds("sh", "-c", `command -v ${program}`));
  if (missing.length > 0) return `no ${missing.join(", ")}; apt-get install docker.io mmdebstrap iproute2 procps tini`;
  if (!succeeds("unshare", "--user", "--net", "true")) return "this machine does not allow user namespaces";
  if (!succeeds("apt-get", "--version") || !debianMirror()) return "apt knows no Debian mirror; apt-get update";
  return undefined;
}

async function runSuites(args: string[]): Promise<number> {
  mkdirSync(CACHE, { recursive: true });
  using lock = tryLock(path.join(CACHE, "lock"));
  if (!lock) throw new Error(`Another run of these tests is using ${CACHE}.`);
  await using engine = await startEngine(CACHE);
  await buildImages(CACHE);
  if (args.includes("--images-only")) return 0;
  Object.assign(process.env, { TEST_TIER: "container", MINIFLARE_CONTAINER_EGRESS_IMAGE: SIDECAR_IMAGE });
  return await run("nsenter", `--net=${engine.networkPath}`, "vitest", "run", ...PROJECTS, ...args);
}

if (available("a Docker engine of their own", problem())) {
  const args = process.argv.slice(2);
  // vitest says nothing of a filter that matches no file.
  for (const suite of SUITES) accessSync(suite);
  const namesFiles = args.some((arg) => arg.startsWith("test/"));
  process.exitCode = await runSuites(namesFiles ? args : [...SUITES, ...args]);
}
