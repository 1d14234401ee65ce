// A Docker engine of the tests' own. It runs in new user, mount, network and pid namespaces, so it changes nothing
// on the machine, has no way out, and every container dies with it.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { chownSync, mkdirSync, openSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { tether } from "../../bin/tether.js";
import { output, succeeds } from "./commands.ts";

/** Root in the engine's namespace is this unused user outside it. */
const FIRST_ID = 1_900_000_000;
const START_MS = 120_000;
const STOP_MS = 30_000;

/** Rootless dockerd looks for its port proxy under the name that RootlessKit gives it. */
const BOOT = `set -e
mount -t tmpfs none /run
mkdir /run/bin /run/rootlesskit
ln -s "$(command -v docker-proxy)" /run/bin/rootlesskit-docker-proxy
export PATH="/run/bin:$PATH" HOME=/run XDG_RUNTIME_DIR=/run ROOTLESSKIT_STATE_DIR=/run/rootlesskit
ip link set lo up
exec tini -- dockerd --rootless --userland-proxy-path="$(command -v docker-proxy)" "$@"`;

/** A process that only holds a user namespace, whose ids are mapped from outside. */
async function createUserNamespace() {
  const holder = spawn("unshare", ["--user", "sh", "-c", "echo; read _"], { stdio: ["pipe", "pipe", "inherit"] });
  await once(holder.stdout, "readable");
  for (const map of ["uid_map", "gid_map"]) writeFileSync(`/proc/${holder.pid}/${map}`, `0 ${FIRST_ID} 65536`);
  return { pid: holder.pid, [Symbol.dispose]: () => holder.stdin.end() };
}

function engineFolder(folder: string): string {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  chownSync(folder, FIRST_ID, FIRST_ID);
  return folder;
}

function removeContainers() {
  const ids = output("docker", "ps", "--all", "--quiet").split("\n").filter(Boolean);
  if (ids.length > 0) output("docker", "rm", "--force", "--volumes", ...ids);
}

/** Starts an engine whose images last in `cache`, and points this process's `docker` at it. */
export async function startEngine(cache: string) {
  rmSync(path.join(cache, "run"), { recursive: true, force: true });
  const runFolder = engineFolder(path.join(cache, "run"));
  const logFile = path.join(cache, "dockerd.log");
  const log = openSync(logFile, "w");
  Object.assign(process.env, {
    DOCKER_HOST: `unix://${runFolder}/docker.sock`,
    DOCKER_CONFIG: path.join(runFolder, "client"),
    // BuildKit would ask a registry about each base image.
    DOCKER_BUILDKIT: "0",
  });
  delete process.env.DOCKER_CONTEXT;

  using users = await createUserNamespace();
  const daemon = spawn(
    "nsenter",
    [
      [`--target=${users.pid}`, "--user"],
      ["unshare", "--mount", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"],
      ["sh", "-c", BOOT, "boot"],
      [`--host=${process.env.DOCKER_HOST}`, `--data-root=${engineFolder(path.join(cache, "data"))}`],
      ["--group=0", "--iptables=false", "--ip-masq=false", "--bip=172.17.0.1/16"],
    ].flat(),
    { cwd: "/", stdio: ["ignore", log, log], env: { PATH: "/usr/sbin:/usr/bin:/sbin:/bin" } },
  );
  tether(daemon, "KILL");
  const exited = once(daemon, "exit");

  const deadline = Date.now() + START_MS;
  while (!succeeds("docker", "version")) {
    if (daemon.exitCode !== null || Date.now() > deadline) {
      daemon.kill("SIGKILL");
      throw new Error(`dockerd did not start:\n${readFileSync(logFile, "utf8").slice(-3000)}`);
    }
    await sleep(100);
  }
  removeContainers();

  return {
    /** For `nsenter --net`: workerd and the tests' servers must be on the engine's network. */
    networkPath: `/proc/${daemon.pid}/ns/net`,
    async [Symbol.asyncDispose]() {
      try {
        removeContainers();
        // unshare passes no signal on, so the orderly stop goes to its child.
        process.kill(Number(output("pgrep", "--parent", String(daemon.pid))), "SIGTERM");
        await Promise.race([exited, sleep(STOP_MS, undefined, { ref: false })]);
      } finally {
        daemon.kill("SIGKILL");
        await exited;
      }
    },
  };
}
