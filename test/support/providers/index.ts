import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import { createFake, TEST_KEY, type Fake } from "./fake.ts";
import { WIRES, type ProviderKind } from "./wires.ts";

export type { Script } from "./fake.ts";
export type { Reply } from "./wire.ts";
export type { ProviderKind };

export interface Provider extends Fake {
  baseUrl: string;
  /** The Worker settings that point Belay at it. */
  settings: Record<string, string>;
  close(): Promise<void>;
}

async function serve(fake: Fake, request: IncomingMessage, response: ServerResponse): Promise<void> {
  const headers = request.headers as Record<string, string>;
  const body = await buffer(request);
  const answer = await fake.handle(new Request(`http://127.0.0.1${request.url}`, { method: "POST", headers, body }));
  const reader = answer.body!.getReader();
  const hangUp = () => void reader.cancel().catch(() => {});
  if (response.destroyed) return hangUp();
  response.on("close", hangUp).writeHead(answer.status, Object.fromEntries(answer.headers)).flushHeaders();
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    await new Promise((resolve) => response.write(chunk.value, resolve));
  }
  response.end();
}

/** A model API on loopback that answers from a script, and refuses what the real one refuses. */
export async function startProvider(kind: ProviderKind): Promise<Provider> {
  const wire = WIRES[kind];
  const fake = createFake(wire);
  const server = createServer({ keepAliveTimeout: 0 }, (request, response) => {
    serve(fake, request, response).catch(() => response.destroy());
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const baseUrl = `http://127.0.0.1:${(server.address() as AddressInfo).port}${wire.basePath}`;
  return Object.assign(fake, {
    baseUrl,
    settings: wire.settings(baseUrl, TEST_KEY),
    async close() {
      const closed = new Promise((resolve) => server.close(resolve));
      server.closeAllConnections();
      await closed;
    },
  });
}
