import { execFile } from "node:child_process";
import { mkdtempDisposable, readdir, readFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import path from "node:path";
import { promisify, stripVTControlCharacters } from "node:util";
import { tether } from "../../bin/tether.js";
import { buildRunner } from "../../container/build.ts";
import { messageOf } from "../../src/core/errors.ts";
import { LIMITS } from "../../src/limits.ts";
import { hasCode } from "../../src/util/error-code.ts";
import { cached, type Made, remake } from "../disk/cache.ts";
import { ifMissing } from "../disk/files.ts";
import { projectPath } from "./project.ts";

/** The sidecar that workerd puts beside each container. Miniflare neither pulls nor exports its default. */
export const EGRESS_IMAGE =
  "cloudflare/proxy-everything:3cb1195@sha256:0ef6716c52430096900b150d84a3302057d6cd2319dae7987128c85d0733e3c8";

interface DockerSetup {
  socketPath: string;
  image: string;
  egressImage: string;
}

function describeFailure(error: unknown, timeoutMs: number): string {
  if (hasCode(error, "ENOENT")) return "the docker command is not installed";
  if (!(error instanceof Error && "stderr" in error && "killed" in error)) return messageOf(error);
  if (error.killed === true) return `docker did not finish in ${timeoutMs / 1000} s`;
  const lines = stripVTControlCharacters(String(error.stderr)).trim().split(/\n+/);
  return lines.slice(-3).join(" ") || error.message;
}

/** Gives the command's output. A failure reads "`failure`: Docker's own reason". */
async function docker(args: string[], failure: string, timeout: number = LIMITS.dockerCommandMs): Promise<string> {
  try {
    const running = promisify(execFile)("docker", args, { timeout, maxBuffer: 64 * 1024 * 1024 });
    tether(running.child, "TERM");
    return (await running).stdout.trim();
  } catch (error) {
    throw new Error(`${failure}: ${describeFailure(error, timeout)}`, { cause: error });
  }
}

/** The address of a Docker engine that answers. Having the `docker` command does not prove that one runs. */
async function findEngine(): Promise<string> {
  const failure = "no Docker engine answers";
  const address =
    process.env.DOCKER_HOST || (await docker(["context", "inspect", "--format={{.Endpoints.docker.Host}}"], failure));
  if (!address.startsWith("unix:")) throw new Error(`the Docker engine at ${address} is not on a local socket`);
  await docker(["version", "--format={{.Server.Version}}"], failure);
  return address;
}

/** Why wrangler could build no image here. Any engine will do for that, a remote one included. */
export async function dockerProblem(): Promise<string | undefined> {
  if (process.env.WRANGLER_DOCKER_BIN) return undefined;
  return docker(["version", "--format={{.Server.Version}}"], "no Docker engine answers").then(
    () => undefined,
    messageOf,
  );
}

/**
 * On a rootless engine, on macOS and on WSL, Miniflare gives containers CAP_SYS_ADMIN and no AppArmor profile, for FUSE.
 * An agent's commands must not have that. There is no option against it, but it spares an engine at a relative path.
 */
function withoutPrivileges(address: string): string {
  return `unix:${path.relative(process.cwd(), address.replace(/^unix:(\/\/)?/, ""))}`;
}

/** Builds `container/Dockerfile` and gives the image's id. The context is private, so runs cannot disturb each other. */
export async function buildImage(): Promise<Made<string>> {
  await using context = await mkdtempDisposable(path.join(tmpdir(), "belay-image-"));
  const sources = await buildRunner(path.join(context.path, "dist"));
  const idFile = path.join(context.path, "id");
  const file = projectPath("container/Dockerfile");
  const args = ["build", "--tag=belay-sandbox:dev", `--file=${file}`, `--iidfile=${idFile}`, context.path];
  await docker(args, "the sandbox image could not be built", LIMITS.dockerBuildMs);
  return { value: (await readFile(idFile, "utf8")).trim(), inputs: [import.meta.filename, file, ...sources] };
}

/** Even with all its layers cached, a build takes seconds. So the last image is used while the engine still has it. */
async function findImage(onBuild?: () => void): Promise<string> {
  const build = (): Promise<Made<string>> => {
    onBuild?.();
    return buildImage();
  };
  const name = "sandbox image";
  const id = await cached(name, build);
  return docker(["image", "inspect", id], "the image is gone").then(
    () => id,
    () => remake(name, build),
  );
}

async function findEgressImage(): Promise<string> {
  const image = process.env.MINIFLARE_CONTAINER_EGRESS_IMAGE ?? EGRESS_IMAGE;
  const failure = `the image ${image} could not be pulled`;
  await docker(["image", "inspect", image], failure).catch(() =>
    docker(["pull", "--quiet", image], failure, LIMITS.dockerBuildMs),
  );
  return image;
}

let setup: Promise<DockerSetup> | undefined;

/** Gets all that the container tier needs, once in a process, or rejects with what is in the way. */
export function prepareDocker(onBuild?: () => void): Promise<DockerSetup> {
  setup ??= findEngine().then(async (address) => {
    const image = await findImage(onBuild);
    return { socketPath: withoutPrivileges(address), image, egressImage: await findEgressImage() };
  });
  return setup;
}

/** workerd names a container, and its sidecar, after the object's id, which also names the object's database. */
export function containersOf(objectFiles: string[], containerNames: string[]): string[] {
  const ids = new Set(objectFiles.map((file) => path.basename(file, ".sqlite")));
  return containerNames.filter((name) => ids.has(/^workerd-.*-([0-9a-f]{64})(-proxy)?$/.exec(name)?.[1] ?? ""));
}

/** Removes the containers that a killed server left for the objects in `storage`, and no other server's. */
export async function removeLeftoverContainers(storage: string): Promise<void> {
  const objectFiles = await readdir(path.join(storage, "do"), { recursive: true }).catch(ifMissing);
  if (!objectFiles) return;
  const failure = "The containers of an earlier run could not be removed";
  const names = await docker(["ps", "--all", "--filter=name=workerd-", "--format={{.Names}}"], failure);
  const leftovers = containersOf(objectFiles, names.split("\n"));
  if (leftovers.length > 0) await docker(["rm", "--force", "--volumes", ...leftovers], failure);
}
