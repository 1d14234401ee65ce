// Stands in for the sidecar that workerd starts in each container's network.
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { connect } from "node:net";
import { json } from "node:stream/consumers";
import { settings, startEgress } from "./egress.ts";

/** `listen.py` has opened it. */
const CONTROL_PORT = { fd: 3 };

const routes = {
  "GET /ca": (_, response) => response.end(readFileSync(new URL("ca.crt", import.meta.url))),
  "PUT /egress": async (request, response) => {
    Object.assign(settings, await json(request));
    response.writeHead(204).end();
  },
};

/** Serves `getTcpPort`: joins workerd's connection to a port in the container. */
function ingress(request, client, head) {
  const { port } = new URL(`tcp://${request.headers["x-dst-addr"]}`);
  const target = connect({ host: "127.0.0.1", port: Number(port), allowHalfOpen: true, noDelay: true });
  const refuse = () => client.end("HTTP/1.1 502 Bad Gateway\r\nContent-Length: 0\r\n\r\n");
  client.on("error", () => target.destroy()).on("close", () => target.destroy());
  target.once("error", refuse).once("connect", () => {
    target.off("error", refuse).on("error", () => client.destroy());
    client.write("HTTP/1.1 200 OK\r\n\r\n");
    target.write(head);
    client.pipe(target).pipe(client);
  });
}

// The container shares this file with its sidecar.
writeFileSync("/etc/resolv.conf", "nameserver 127.0.0.1\n");
startEgress();

createServer((request, response) => {
  const route = routes[`${request.method} ${request.url}`];
  if (route) route(request, response);
  else response.writeHead(404).end();
})
  .on("connect", ingress)
  .listen(CONTROL_PORT);

// As process 1 it has no default handler.
process.on("SIGTERM", () => process.exit());
