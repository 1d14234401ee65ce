import { existsSync, lstatSync, readlinkSync, realpathSync } from "node:fs";
import path from "node:path";

/** Programs and libraries. The rest of /usr is left out, because /usr/local and /usr/src hold people's own files. */
const SYSTEM_FOLDERS = ["bin", "sbin", "lib", "lib32", "lib64", "libx32"]
  .flatMap((name) => [`/usr/${name}`, `/${name}`])
  .concat("/usr/libexec", "/usr/include", "/usr/share");

/** The parts of /etc that programs need and that hold no secrets. */
const SYSTEM_SETTINGS = [
  "alternatives",
  "fonts",
  "ld.so.cache",
  "mime.types",
  "os-release",
  "pki/ca-trust/extracted",
  "protocols",
  "services",
  "ssl/certs/ca-certificates.crt",
  "terminfo",
].map((name) => `/etc/${name}`);

const NODE_HOME = "/opt/node";

function isInside(folder: string, file: string): boolean {
  return file.startsWith(`${folder}/`);
}

function isSystemFile(file: string): boolean {
  return SYSTEM_FOLDERS.some((folder) => isInside(folder, file));
}

function mountFolder(folder: string): string[] {
  const stats = lstatSync(folder, { throwIfNoEntry: false });
  if (stats === undefined) return [];
  return stats.isSymbolicLink() ? ["--symlink", readlinkSync(folder), folder] : ["--ro-bind", folder, folder];
}

function loadedLibraries(): string[] {
  // Otherwise the report looks up the name of every open socket's peer.
  Object.assign(process.report, { excludeNetwork: true });
  const { sharedObjects } = process.report.getReport() as { sharedObjects: string[] };
  return sharedObjects
    .filter((file) => path.isAbsolute(file) && !file.endsWith(".node"))
    .map((file) => path.normalize(file));
}

/** npm sits beside Node, except where Node itself came from an npm package. */
function findNpm(node: string): string | undefined {
  return [path.dirname(node), ...(process.env.PATH ?? "").split(path.delimiter)]
    .map((folder) => path.resolve(folder, "npm"))
    .filter((file) => existsSync(file))
    .map((file) => realpathSync(file))
    .find((file) => file.endsWith("/npm/bin/npm-cli.js"));
}

/** Shows a file or folder of the host at `target`, unless the system folders show it already. */
function expose(source: string, target: string): { at: string; mounts: string[] } {
  return isSystemFile(source) ? { at: source, mounts: [] } : { at: target, mounts: ["--ro-bind", source, target] };
}

function link(target: string, name: string): string[] {
  return ["--symlink", target, `/usr/local/bin/${name}`];
}

/**
 * The Node that runs Belay, file by file, because the folder around it may be somebody's home. What lies under its
 * prefix moves together, so that conda's build still finds its libraries in ../lib.
 */
function mountNode(): string[] {
  const binary = realpathSync(process.execPath);
  const prefix = path.dirname(path.dirname(binary));
  const moved = (file: string): string =>
    isInside(prefix, file) ? path.join(NODE_HOME, path.relative(prefix, file)) : file;
  const node = expose(binary, moved(binary));
  const libraries = loadedLibraries().flatMap((file) => expose(file, moved(file)).mounts);
  return [...node.mounts, ...libraries, ...link(node.at, "node"), ...mountNpm(findNpm(binary))];
}

function mountNpm(cli: string | undefined): string[] {
  if (cli === undefined) return [];
  const { at, mounts } = expose(path.dirname(path.dirname(cli)), `${NODE_HOME}/lib/node_modules/npm`);
  return [...mounts, ...link(`${at}/bin/npm-cli.js`, "npm"), ...link(`${at}/bin/npx-cli.js`, "npx")];
}

/** bubblewrap's arguments for all that a sandbox sees of the host, which is all read-only. */
export function systemMounts(): string[] {
  return [
    ...SYSTEM_FOLDERS.flatMap(mountFolder),
    ...SYSTEM_SETTINGS.flatMap((file) => ["--ro-bind-try", file, file]),
    ...mountNode(),
  ];
}
