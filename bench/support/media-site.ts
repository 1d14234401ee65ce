// The largest files that Belay takes, and a site that serves them to `web_fetch` and as an MCP server.

import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { LIMITS } from "../../src/limits.ts";

export const SITE = "media.example.test";

const PNG_START = Buffer.from("89504e470d0a1a0a0000000d494844520000040000000400", "hex");

function noiseBetween(start: Buffer, end: string, bytes: number): Buffer {
  return Buffer.concat([start, randomBytes(bytes - start.length - end.length), Buffer.from(end)]);
}

/** Only its two ends are a PNG's, which is all that Belay reads. */
export const png = (bytes: number = LIMITS.imageBytes): Buffer => noiseBetween(PNG_START, "IEND....", bytes);
export const pdf = (bytes: number): Buffer => noiseBetween(Buffer.from("%PDF-1.7 /Type /Page "), "%%EOF", bytes);

export async function startMediaSite(): Promise<AsyncDisposable & { url: string }> {
  const page = pdf(LIMITS.webFetchBytes);
  const image = { type: "image", mimeType: "image/png", data: png(LIMITS.mcpAnswerBytes / 3).toString("base64") };
  const results: Record<string, object> = {
    initialize: { protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo: { name: "m", version: "1" } },
    "tools/list": { tools: [{ name: "draw", inputSchema: { type: "object" } }] },
    "tools/call": { content: [image, image] },
  };
  const server = createServer((request, response) => {
    if (request.url !== "/mcp") return void response.end(page);
    void text(request).then((body) => {
      const { id, method } = JSON.parse(body) as { id?: number; method: string };
      if (id === undefined) return response.writeHead(202).end();
      const result = results[method];
      const answer = result ? { result } : { error: { code: -32_601, message: "There is no such method." } };
      response.writeHead(200, { "content-type": "application/json" });
      return response.end(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    async [Symbol.asyncDispose]() {
      server.closeAllConnections();
      await once(server.close(), "close");
    },
  };
}
