import { execFile, execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import path from "node:path";
import { buffer } from "node:stream/consumers";
import { promisify } from "node:util";
import { gzipSync } from "node:zlib";
import * as fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { LIMITS } from "../../src/limits.ts";
import { readPush, rejectionOf } from "../../src/sandbox/egress/push.ts";
import { serveGit } from "./site.ts";

const [NONE, OLD, NEW] = ["0", "a", "b"].map((digit) => digit.repeat(40));
const ENDPOINT = "https://git.example.test/a/b.git/git-receive-pack";
const TYPE = { "content-type": "application/x-git-receive-pack-request" };

/** Null is a flush. */
const packets = (...lines) =>
  lines.map((line) => (line ? (Buffer.byteLength(line) + 4).toString(16).padStart(4, "0") + line : "0000")).join("");
const command = (ref: string) => `${OLD} ${NEW} ${ref}`;
const MAIN = command("refs/heads/main");
const requestOf = (body, headers = {}, url = ENDPOINT) =>
  new Request(url, { method: "POST", body, headers: { ...TYPE, ...headers }, duplex: "half" });
const signed = (...lines) =>
  packets("push-cert\0", "certificate version 0.1\n", "\n", ...lines, "push-cert-end\n", null);
const SIGNATURE = "-----BEGIN PGP SIGNATURE-----\n";

test("a push reads the same however it is cut up or packed, and keeps its whole body", async () => {
  const head = packets(
    `shallow ${OLD}\n`,
    `${NONE} ${NEW} refs/heads/né\0 report-status push-options`,
    `${OLD} ${NONE} refs/tags/v1\n`,
    null,
    "ci.skip",
    null,
  );
  const updates = [
    { ref: "refs/heads/né", old: null, new: NEW },
    { ref: "refs/tags/v1", old: OLD, new: null },
  ];
  const property = fc.asyncProperty(fc.integer({ min: 1, max: 400 }), fc.boolean(), async (size, isPacked) => {
    const plain = Buffer.from(`${head}PACK${packets(MAIN, null)}`);
    const bytes = isPacked ? gzipSync(plain) : plain;
    const chunks = Array.from({ length: Math.ceil(bytes.length / size) }, (_, at) =>
      bytes.subarray(at * size, (at + 1) * size),
    );
    const request = requestOf(ReadableStream.from(chunks), isPacked ? { "content-encoding": "gzip" } : {});
    expect((await readPush(request)).push).toEqual({ updates, options: ["ci.skip"] });
    expect(Buffer.from(await request.arrayBuffer())).toEqual(bytes);
  });
  await fc.assert(property, { numRuns: 40 });
});

test("only the start of the pack is waited for", async () => {
  const start = Buffer.concat([Buffer.from(packets(MAIN, null)), Buffer.alloc(LIMITS.pushHeadBytes)]);
  const body = new ReadableStream({ start: (stream) => stream.enqueue(start) });
  expect((await readPush(requestOf(body))).push.updates).toHaveLength(1);
});

test.each([
  ["no flush", packets(MAIN)],
  ["an empty body", ""],
  ["commands behind a probe", packets(null, MAIN, null)],
  ["shallow lines alone", packets(`shallow ${OLD}`, null)],
  ["a delimiter", `${packets(MAIN)}0001${packets(MAIN, null)}`],
  ["capabilities on a later line", packets(MAIN, `${MAIN}\0push-options`, null)],
  ["options that never come", `${packets(`${MAIN}\0push-options`, null)}PACK`],
  ["two commands in a packet", packets(`${MAIN}\n${MAIN}`, null)],
  ["two kinds of id", packets(`${OLD} ${"b".repeat(64)} refs/heads/a`, null)],
  ["a ref that climbs", packets(command("refs/heads/agent/../main"), null)],
  ["a ref outside refs/", packets(command("HEAD"), null)],
  ["bytes that are not UTF-8", Buffer.from(packets(command("refs/heads/X"), null).replace("X", "\xff"), "latin1")],
  ["a long ref", packets(command(`refs/heads/${"a".repeat(LIMITS.pushEntryChars)}`), null)],
  ["too many refs", packets(...Array(LIMITS.pushEntries + 1).fill(MAIN), null)],
  ["too long a head", packets(...Array(3000).fill(`shallow ${OLD}`), MAIN, null)],
  ["a command behind a signature", signed(`${MAIN}\n`, SIGNATURE, `${MAIN}\n`, SIGNATURE)],
  ["a command split in a certificate", signed(MAIN, "-2\n", SIGNATURE)],
  ["a certificate with no signature", signed(`${MAIN}\n`)],
])("a push with %s is unreadable", async (_, body) => {
  expect(await readPush(requestOf(body))).toEqual({ unreadable: expect.any(String) });
});

test.each([
  [{ "content-encoding": "br" }, ENDPOINT],
  [{ "content-encoding": "gzip" }, ENDPOINT],
  [{ "content-type": "text/plain" }, ENDPOINT],
  [{ "content-type": "text/plain" }, ENDPOINT.replace("pack", "pac%6B")],
  [{ "content-type": "application/x-git-upload-pack-request" }, `${ENDPOINT}/git-upload-pack`],
  [{ "x-http-method-override": "DELETE" }, ENDPOINT],
  [{}, `${ENDPOINT}?a`],
  [{}, "https://git.example.test/elsewhere"],
  [{}, "https://api.github.com/repos/a/b/git/refs/heads/git-receive-pack"],
])("a push with %j to %s is unreadable", async (headers, url) => {
  expect(await readPush(requestOf(packets(MAIN, null), headers, url))).toEqual({ unreadable: expect.any(String) });
});

test("git's own signed push of SHA-256 objects from a shallow clone is read, and git shows its rejection", async () => {
  const folder = mkdtempSync(path.join(tmpdir(), "belay-push-"));
  const options = { cwd: folder, env: { PATH: process.env.PATH }, encoding: "utf8" } as const;
  const script = `git init -q -b main --object-format=sha256 source; cd source
    for name in one two; do git -c user.name=t -c user.email=t@example.test commit -q --allow-empty -m $name; done
    cd ..; git clone -q --bare source repo.git; git clone -q --depth 1 "file://$PWD/repo.git" clone
    git -C repo.git config receive.certNonceSeed seed; git -C repo.git config receive.advertisePushOptions true
    cat > sign <<'END'
#!/bin/sh
cat > /dev/null
printf '\\n[GNUPG:] SIG_CREATED \\n' >&2
printf -- '-----BEGIN PGP SIGNATURE-----\\n\\nc2lnbmVk\\n-----END PGP SIGNATURE-----\\n'
END
    chmod +x sign; git -C clone rev-parse HEAD`;
  const commit = execFileSync("sh", ["-ec", script], options).trim();
  const pushes = [];
  const server = createServer(async (request, response) => {
    if (request.method === "GET") return serveGit(folder, request, response);
    const reading = await readPush(requestOf(await buffer(request)));
    pushes.push(reading.push);
    const rejection = rejectionOf(reading, "Not today.");
    response.writeHead(200, Object.fromEntries(rejection.headers)).end(await rejection.bytes());
  });
  onTestFinished(() => {
    server.close().closeAllConnections();
    rmSync(folder, { recursive: true });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  const push = `git -C clone -c user.name=t -c user.email=t@example.test -c gpg.program="$PWD/sign" push --signed \
    -o ci.skip http://127.0.0.1:${server.address().port}/repo.git HEAD:refs/heads/fix :refs/heads/main`;
  const failure = await promisify(execFile)("sh", ["-c", push], options).catch((error) => error);
  const updates = [
    { ref: "refs/heads/main", old: commit, new: null },
    { ref: "refs/heads/fix", old: null, new: commit },
  ];
  expect(commit).toHaveLength(64);
  expect(pushes).toEqual([{ updates, options: ["ci.skip"] }]);
  expect(failure.code).toBe(1);
  expect(failure.stderr).toMatch(/remote: Not today\..*\[remote rejected\] HEAD -> fix \(refused by Belay\)/s);
});

test.each([
  ["sha1", "--delta-base-offset"],
  ["sha256", ""],
])("a push of git's own %s pack is forced only if it drops commits", async (format, flag) => {
  const folder = mkdtempSync(path.join(tmpdir(), "belay-push-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const sh = (script: string) => execFileSync("sh", ["-ec", script], { cwd: folder, env: { PATH: process.env.PATH } });
  // Long messages that are alike make git store commits as deltas.
  sh(`git init -q -b old --object-format=${format}; git config user.name t; git config user.email t@example.test
    commit() { seq $1 > $2; git add .; git commit -qm "$(seq 300) $1"; }
    commit 1 a; git branch side; commit 2 a
    git checkout -qb ahead; for n in 3 4 5 6; do commit $n a; git tag -am $n v$n; done
    git checkout -q side; commit 7 b; git commit -q --allow-empty -m "parent $(git rev-parse old)"
    git checkout -qb merged; git merge -q --no-edit old`);
  const idOf = (name: string) => sh(`git rev-parse ${name}`).toString().trim();
  const packOf = (tip: string) =>
    sh(`printf '${tip}\\n^old\\n' | git pack-objects -q --revs --thin --include-tag --stdout ${flag}`);
  const isForced = async (tip: string, pack = packOf(tip)) => {
    const head = Buffer.from(packets(`${idOf("old")} ${idOf(tip)} refs/heads/main`, null));
    return (await readPush(requestOf(Buffer.concat([head, pack])))).push.updates[0].forced === true;
  };

  expect({ ahead: await isForced("ahead"), merged: await isForced("merged") }).toEqual({ ahead: false, merged: false });
  expect({ side: await isForced("side"), back: await isForced("old~") }).toEqual({ side: true, back: true });
  expect(await isForced("side", packOf("ahead")), "with another commit's pack").toBe(true);
  expect(await isForced("ahead", packOf("ahead").subarray(0, 200)), "with a pack that is cut short").toBe(true);
});
