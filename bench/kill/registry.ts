// An npm registry that has a package tool-N for every N.

import { hash } from "node:crypto";
import { gzipSync } from "node:zlib";
import { packTar } from "modern-tar";

const DATA_FILES = 5;

/** Its command checks the package's other files. */
async function tarballOf(name: string, manifest: object): Promise<Buffer> {
  const data = Array.from({ length: DATA_FILES }, (_, index) => [`data-${index}`, `${name} ${index}\n`.repeat(500)]);
  const files = {
    ...(Object.fromEntries(data) as Record<string, string>),
    sums: data.map(([file, text = ""]) => `${hash("sha256", text)}  ${file}\n`).join(""),
    run: `#!/bin/sh\ncd "$(dirname "$(readlink -f "$0")")" && sha256sum --quiet -c sums && echo ${name} works\n`,
    "package.json": JSON.stringify(manifest),
  };
  const entries = Object.entries(files).map(([file, body]) => ({
    header: { name: `package/${file}`, size: body.length, mtime: new Date(0) },
    body,
  }));
  return gzipSync(await packTar(entries));
}

/** What the registry at `origin` answers for a package's name, or for that name with `.tgz`. */
export async function serveRegistry(origin: string, file: string): Promise<string | Buffer> {
  const name = file.replace(/\.tgz$/, "");
  const manifest = { name, version: "1.0.0", bin: { [name]: "run" } };
  if (file !== name) return tarballOf(name, manifest);
  const versions = { "1.0.0": { ...manifest, dist: { tarball: `${origin}${name}.tgz` } } };
  return JSON.stringify({ name, "dist-tags": { latest: "1.0.0" }, versions });
}
