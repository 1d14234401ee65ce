// One loopback server that stands in for the hosts that a sandbox reaches.
import { execFileSync, spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import path from "node:path";
import { buffer } from "node:stream/consumers";
import { brotliCompressSync, createGunzip, deflateSync, gzipSync } from "node:zlib";
import { WebSocketServer } from "ws";

export const SITE = "site.example.test";
export const OTHER_SITE = "other.example.test";

/** Makes a git repository and an npm package. */
function createContent(): string {
  const folder = mkdtempSync(path.join(tmpdir(), "belay-site-"));
  const source = path.join(folder, "package");
  mkdirSync(source);
  writeFileSync(path.join(source, "package.json"), JSON.stringify({ name: "greeter", version: "1.0.0" }));
  writeFileSync(path.join(source, "index.js"), "console.log('hello from the package')");
  const script = `tar -czf ../greeter.tgz -C .. package; git init -q -b main; git add .
    git -c user.name=t -c user.email=t@example.test commit -qm first; git clone -q --bare . ../repo.git`;
  execFileSync("sh", ["-ec", script], { cwd: source, env: { PATH: process.env.PATH } });
  return folder;
}

export function serveGit(folder: string, request, response) {
  const advertised = /service=git-([\w-]+)/.exec(request.url)?.[1];
  const service = advertised ?? request.url.split("/git-")[1];
  response.setHeader("content-type", `application/x-git-${service}-${advertised ? "advertisement" : "result"}`);
  const title = `# service=git-${service}\n`;
  if (advertised) response.write(`${(title.length + 4).toString(16).padStart(4, "0")}${title}0000`);
  const args = [service, "--stateless-rpc", ...(advertised ? ["--advertise-refs"] : []), "repo.git"];
  const git = spawn("git", args, { cwd: folder, env: { PATH: process.env.PATH } });
  git.stdin.on("error", () => {});
  (request.headers["content-encoding"] ? request.pipe(createGunzip()) : request).pipe(git.stdin);
  git.stdout.pipe(response);
}

export async function startSite() {
  const folder = createContent();
  const site = {
    url: "",
    hits: [],
    /** Each ends a request to /held, whose first line has been sent. */
    held: [],
    /** The body of the last request to /keep. */
    kept: "",
    async close() {
      server.close().closeAllConnections();
      rmSync(folder, { recursive: true });
    },
  };
  const tarball = `https://${SITE}/greeter.tgz`;
  const routes = {
    "/echo": async (request, response) => response.end(`${request.method} ${String(await buffer(request))}\n`),
    "/digest": async (request, response) => {
      const hash = createHash("sha256");
      for await (const chunk of request) hash.update(chunk);
      response.end(`${hash.digest("hex")}\n`);
    },
    "/keep": async (request, response) => {
      site.kept = String(await buffer(request));
      response.end(site.kept);
    },
    "/kept": (_, response) => response.end(site.kept),
    "/mirror": async (request, response) => response.end(await buffer(request)),
    "/gzip": (_, response) => response.setHeader("content-encoding", "gzip").end(gzipSync("unpacked\n")),
    // Shows the request's credentials in every way that a careless server might.
    "/reveal": (request, response) => {
      const { authorization } = request.headers;
      const encoding = new URL(request.url, site.url).searchParams.get("as");
      const pack = { gzip: gzipSync, br: brotliCompressSync, deflate: deflateSync }[encoding];
      const text = `bad token: ${authorization}\n`;
      response.setHeader("x-saw", authorization).statusMessage = authorization;
      if (pack) return response.setHeader("content-encoding", encoding).end(pack(text));
      if (encoding !== "pieces") return response.end(text);
      response.write(text.slice(0, -9));
      setTimeout(() => response.end(text.slice(-9)), 50);
    },
    "/here": (_, response) => response.writeHead(302, { location: "/echo" }).end(),
    "/see": (_, response) => response.writeHead(303, { location: "/echo" }).end(),
    "/moved": (_, response) => response.writeHead(307, { location: "/echo" }).end(),
    "/away": (_, response) => response.writeHead(302, { location: `https://${OTHER_SITE}/echo` }).end(),
    "/sized": (_, response) => response.setHeader("content-length", 5).end("sized"),
    "/cut": (request, response) => {
      if (request.url.endsWith("sized")) response.setHeader("content-length", 100);
      response.write("half\n", () => request.socket.destroy());
    },
    "/drop": (request) => request.socket.destroy(),
    "/slow": (_, response) => site.held.push(() => response.end("late answer\n")),
    "/held": (_, response) => {
      response.write("first\n");
      site.held.push(() => response.end("last\n"));
    },
    "/greeter": (_, response) => {
      const versions = { "1.0.0": { name: "greeter", version: "1.0.0", dist: { tarball } } };
      response.end(JSON.stringify({ name: "greeter", "dist-tags": { latest: "1.0.0" }, versions }));
    },
    "/greeter.tgz": (_, response) => response.end(readFileSync(path.join(folder, "greeter.tgz"))),
    "/simple/greeter/": (_, response) =>
      response.setHeader("content-type", "text/html").end('<a href="/greeter-1.2.3-py3-none-any.whl">wheel</a>'),
  };
  const server = createServer((request, response) => {
    site.hits.push({ method: request.method, url: request.url, headers: request.headers });
    if (request.url.startsWith("/private.git/")) {
      if (!request.headers.authorization) return response.writeHead(401, { "www-authenticate": "Basic" }).end();
      return serveGit(folder, request, response);
    }
    const route = routes[request.url.split("?")[0]];
    if (request.url.startsWith("/repo.git/")) serveGit(folder, request, response);
    else if (route) route(request, response);
    else response.writeHead(404).end();
  });
  new WebSocketServer({ server }).on("connection", (socket) =>
    socket.on("message", (text: Buffer) => socket.send(String(text) === "kept" ? site.kept : `re: ${text.toString()}`)),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  site.url = `http://127.0.0.1:${server.address().port}`;
  return site;
}
