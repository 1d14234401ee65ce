// Leads a container's ports 80 and 443 to workerd, by answering every allowed name with an address of its own.
import { execFileSync } from "node:child_process";
import { createSocket } from "node:dgram";
import { readFileSync } from "node:fs";
import { request } from "node:http";
import { createServer } from "node:net";
import { createSecureContext, createServer as createTlsServer } from "node:tls";

const ADDRESS = "127.0.0.80";
/** What workerd is told that the client dialled. It is reserved for documentation. */
const DIALLED = "192.0.2.1";

/** workerd replaces this with `PUT /egress`. */
export const settings = {
  port: Number(process.argv[process.argv.indexOf("--http-egress-port") + 1]),
  dns: { allowHostnames: [] },
};

function isAllowed(name: string): boolean {
  const toRegExp = (glob) => new RegExp(`^${glob.split("*").map(RegExp.escape).join(".*")}$`, "i");
  return settings.dns.allowHostnames.some((glob) => toRegExp(glob).test(name));
}

function answerDns(query: Buffer): Buffer {
  const labels = [];
  let end = 12;
  for (; query[end] > 0; end += query[end] + 1) labels.push(query.toString("latin1", end + 1, end + 1 + query[end]));
  const allowed = isAllowed(labels.join("."));
  const found = allowed && query.readUInt16BE(end + 1) === 1;
  const head = [query[0], query[1], 0x81, allowed ? 0x80 : 0x83, 0, 1, 0, found ? 1 : 0, 0, 0, 0, 0];
  const record = found ? [0xc0, 12, 0, 1, 0, 1, 0, 0, 0, 0, 0, 4, ...ADDRESS.split(".").map(Number)] : [];
  return Buffer.from([...head, ...query.subarray(12, end + 5), ...record]);
}

function relay(client, port: number, headers: object) {
  const to = { host: "host.docker.internal", port: settings.port, agent: false };
  const tunnel = request({ ...to, method: "CONNECT", path: `${DIALLED}:${port}`, headers }).end();
  client.on("error", () => tunnel.destroy());
  const fail = (cause) => client.end(`HTTP/1.1 502 Bad Gateway\r\nConnection: close\r\n\r\nSidecar: ${cause}\n`);
  tunnel.on("error", (error) => fail(error.message));
  tunnel.on("connect", ({ statusCode }, workerd) => {
    workerd.setNoDelay().on("error", () => client.destroy());
    client.on("close", () => workerd.destroy());
    if (statusCode === 200) client.pipe(workerd).pipe(client);
    else fail(`workerd answered ${statusCode}`);
  });
}

const contexts = new Map();

function contextFor(name: string) {
  if (!contexts.has(name)) {
    const signing = "req -x509 -new -key server.key -CA ca.crt -CAkey ca.key -subj /CN=server".split(" ");
    const extensions = ["-addext", `subjectAltName=DNS:${name}`, "-addext", "basicConstraints=CA:false"];
    const cert = execFileSync("openssl", [...signing, ...extensions]);
    contexts.set(name, createSecureContext({ cert, key: readFileSync("server.key") }));
  }
  return contexts.get(name);
}

export function startEgress() {
  const dns = createSocket("udp4").bind(53, "127.0.0.1");
  dns.on("message", (query, { port, address }) => dns.send(answerDns(query), port, address));

  createServer({ noDelay: true }, (client) => {
    let head = Buffer.alloc(0);
    client.on("error", () => {});
    client.on("data", function readHead(chunk) {
      head = Buffer.concat([head, chunk]);
      if (!head.includes("\r\n\r\n")) return;
      client.off("data", readHead).pause().unshift(head);
      relay(client, 80, { "x-hostname": /^host: *([^\s:]+)/im.exec(head.toString())?.[1] ?? "" });
    });
  }).listen(80, ADDRESS);

  const tls = { noDelay: true, SNICallback: (name, done) => done(null, contextFor(name)) };
  createTlsServer(tls, (client) => relay(client, 443, { "x-tls-sni": client.servername })).listen(443, ADDRESS);
}
