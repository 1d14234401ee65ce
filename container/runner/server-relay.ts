// Passes HTTP requests and WebSockets on, streaming both ways. Either side's hanging up ends the other.
import { once } from "node:events";
import type { ClientRequest, IncomingMessage, ServerResponse } from "node:http";
import type { Duplex } from "node:stream";
import { pipeline } from "node:stream/promises";
import { hopHeaders } from "../../src/sandbox/egress/wire.ts";

type RelayedHeaders = Record<string, string | string[] | undefined>;

/** The next hop of one request. */
export interface Hop {
  open(headers: RelayedHeaders): ClientRequest | Promise<ClientRequest>;
  /** A header that is set on the answer, so that the client can tell it from one of the relay's own. */
  mark?: string;
}

function endToEndHeaders({ headers, headersDistinct }: IncomingMessage): RelayedHeaders {
  const dropped = hopHeaders(headers.connection);
  return Object.fromEntries(Object.entries(headersDistinct).filter(([name]) => !dropped.includes(name)));
}

async function open(request: IncomingMessage, hop: Hop, own: RelayedHeaders): Promise<ClientRequest> {
  const upstream = await hop.open({ ...endToEndHeaders(request), ...own });
  // An error also rejects the wait or the pipeline that follows.
  return upstream.on("error", () => {});
}

function marked(headers: RelayedHeaders, { mark }: Hop): RelayedHeaders {
  return mark ? { ...headers, [mark]: "1" } : headers;
}

export async function relay(request: IncomingMessage, response: ServerResponse, hop: Hop): Promise<void> {
  const framing = request.headers["transfer-encoding"] ? { "transfer-encoding": "chunked" } : {};
  const upstream = await open(request, hop, framing);
  if (response.closed) return void upstream.destroy();
  // This spares a connection that an agent has taken back.
  response.once("close", () => upstream.destroy());
  // The response may come before the request has been sent in full. A client reads it only once the rest is drained.
  request.pipe(upstream).once("close", () => request.unpipe(upstream).resume());
  const [answer] = (await once(upstream, "response")) as [IncomingMessage];
  response.writeHead(answer.statusCode ?? 502, answer.statusMessage, marked(endToEndHeaders(answer), hop));
  // The first bytes of a stream may be long in coming.
  if (answer.headers["content-length"] === undefined) response.flushHeaders();
  await pipeline(answer, response);
}

function headOf({ statusCode, statusMessage }: IncomingMessage, headers: RelayedHeaders): string {
  const lines = Object.entries(headers).flatMap(([name, values = []]) =>
    [values].flat().map((value) => `${name}: ${value}\r\n`),
  );
  return `HTTP/1.1 ${statusCode} ${statusMessage}\r\n${lines.join("")}\r\n`;
}

/** Joins a client to the next hop, once that has agreed to a WebSocket. */
export async function relayWebSocket(request: IncomingMessage, client: Duplex, hop: Hop): Promise<void> {
  const upstream = await open(request, hop, { connection: "upgrade", upgrade: "websocket" });
  if (client.closed) return void upstream.destroy();
  client.once("close", () => upstream.destroy());
  upstream.once("error", () => client.destroy());
  upstream.once("response", (refusal) => {
    client.write(headOf(refusal, marked({ ...endToEndHeaders(refusal), connection: "close" }, hop)), "latin1");
    pipeline(refusal, client).catch(() => {});
  });
  upstream.once("upgrade", (answer, server, early) => {
    client.write(headOf(answer, marked(answer.headersDistinct, hop)), "latin1");
    client.write(early);
    pipeline(client, server, client).catch(() => {});
  });
  upstream.end();
}
