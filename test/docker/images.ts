// Stand-ins for the three images that come from a registry. The base and the shim get the names that
// container/Dockerfile asks for, so that `belay dev` builds it as it would anywhere.
import { hash } from "node:crypto";
import { cpSync, mkdirSync, readFileSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import path from "node:path";
import { parseEnv } from "node:util";
import { buildImage } from "../../cli/dev/docker.ts";
import { projectPath } from "../../cli/dev/project.ts";
import { buildRunner, bundlePrograms, writePrograms } from "../../container/build.ts";
import { output, run, succeeds } from "./commands.ts";

export const SIDECAR_IMAGE = "belay-test-sidecar";

const DOCKERFILE = readFileSync(projectPath("container/Dockerfile"), "utf8");

export function dockerfileDefault(name: "BASE" | "SHIM"): string {
  return new RegExp(`^ARG ${name}=(.+)$`, "m").exec(DOCKERFILE)[1];
}

function dockerfilePackages(): string[] {
  return /--no-install-recommends([^&]+)/.exec(DOCKERFILE)[1].match(/[^\s\\]+/g);
}

/** Where this machine's apt gets Debian. */
export function debianMirror(): string {
  const suite = parseEnv(readFileSync("/etc/os-release", "utf8")).VERSION_CODENAME;
  const mirrors = output("apt-get", "indextargets", "--format=$(REPO_URI)", "Origin: Debian", `Codename: ${suite}`);
  return mirrors.split("\n")[0];
}

/** Copies in the running Node, the libraries that it keeps beside itself, and npm. */
function copyNode(root: string) {
  const prefix = path.resolve(process.execPath, "../..");
  const libraries = [...output("ldd", process.execPath).matchAll(/=> (\S+)/g)].map(([, file]) => path.resolve(file));
  for (const file of [process.execPath, ...libraries.filter((library) => library.startsWith(`${prefix}/`))]) {
    cpSync(realpathSync(file), path.join(root, "opt/node", path.relative(prefix, file)));
  }
  const npm = path.resolve(realpathSync(output("sh", "-c", "command -v npm")), "../..");
  cpSync(npm, path.join(root, "opt/npm"), { recursive: true, dereference: true });
  const links = { node: "/opt/node/bin/node", npm: "/opt/npm/bin/npm-cli.js", npx: "/opt/npm/bin/npx-cli.js" };
  for (const [name, target] of Object.entries(links)) symlinkSync(target, path.join(root, "usr/local/bin", name));
}

/** What Docker's slim images leave out, so that the stand-in weighs about the same. */
const NOT_IN_SLIM = ["doc", "info", "lintian", "locale", "man"].map((name) => `/usr/share/${name}/*`);

/** Runs the Dockerfile's script on this machine's network, trusting what this machine trusts. */
const INSTALL_TOOLS = [
  `mkdir -p "$1/opt/belay" && cp "$TOOLS"/* "$1/opt/belay" && cp /etc/ssl/certs/ca-certificates.crt "$1/tmp/trusted"`,
  `chroot "$1" env -i PATH=/usr/local/bin:/usr/bin CURL_CA_BUNDLE=/tmp/trusted PIP_CERT=/tmp/trusted /opt/belay/install-tools`,
  `rm -rf "$1/opt/belay" "$1/tmp/trusted" && find "$1/usr/local/bin" -xtype l -delete`,
].join(" && ");

/** The engine has no network, so the base already holds all that the Dockerfile downloads, and its apt has no sources. */
async function importBase(scratch: string): Promise<string> {
  const suite = dockerfileDefault("BASE").split("-")[1];
  const packages = dockerfilePackages().join(",");
  const tools = projectPath("container/image");
  const contents = hash("sha256", packages + readFileSync(path.join(tools, "install-tools"), "utf8"));
  const image = `belay-test-base:${suite}-${process.version}-${contents.slice(0, 12)}`;
  if (succeeds("docker", "image", "inspect", image)) return image;

  console.log(`Making a base image from Debian ${suite}. It is kept for later runs.`);
  const root = path.join(scratch, "base");
  // In namespaces of its own, mmdebstrap leaves no mount or process behind if it is interrupted.
  const isolated = ["--mount", "--pid", "--fork", "--kill-child", "--mount-proc", "env", `TOOLS=${tools}`];
  const options = [
    ["--variant=apt", "--dpkgopt=force-unsafe-io", `--include=${packages}`, `--customize-hook=${INSTALL_TOOLS}`],
    NOT_IN_SLIM.map((pattern) => `--dpkgopt=path-exclude=${pattern}`),
  ].flat();
  if ((await run("unshare", ...isolated, "mmdebstrap", ...options, suite, root, debianMirror())) !== 0) {
    throw new Error("mmdebstrap failed.");
  }
  writeFileSync(path.join(root, "etc/apt/sources.list"), "");
  rmSync(path.join(root, "etc/apt/sources.list.d/backports.list"));
  copyNode(root);
  output("sh", "-c", 'tar -C "$0" --exclude="./dev/*" -c . | docker import - "$1"', root, image);
  return image;
}

async function buildShim(scratch: string) {
  const context = path.join(scratch, "shim");
  await buildRunner(context);
  writeFileSync(path.join(context, "Dockerfile"), "FROM scratch\nCOPY sandbox-shim.mjs /usr/local/bin/sandbox-shim\n");
  output("docker", "build", `--tag=${dockerfileDefault("SHIM")}`, context);
}

/** It is bundled, since each container waits for its start. */
async function buildSidecar(scratch: string, base: string) {
  const context = path.join(scratch, "sidecar");
  const { value } = await bundlePrograms({ sidecar: "test/docker/sidecar/main.ts" });
  await writePrograms(context, { "sidecar.mjs": value["sidecar.mjs"] });
  cpSync(projectPath("test/docker/sidecar"), context, { recursive: true });
  output("docker", "build", "--network=none", `--build-arg=BASE=${base}`, `--tag=${SIDECAR_IMAGE}`, context);
}

/** Builds the stand-ins, then the sandbox image on them. */
export async function buildImages(cache: string) {
  const scratch = path.join(cache, "scratch");
  rmSync(scratch, { recursive: true, force: true });
  mkdirSync(scratch);

  const base = await importBase(scratch);
  output("docker", "tag", base, dockerfileDefault("BASE"));
  await buildShim(scratch);
  await buildSidecar(scratch, base);
  console.log("Building container/Dockerfile.");
  await buildImage();

  output("docker", "image", "prune", "--force");
  rmSync(scratch, { recursive: true });
}
