import { once } from "node:events";
import { connect, createServer } from "node:net";
import { PROXY_PORT, PROXY_SOCKET } from "../../../src/sandbox/local/wire.ts";

/** Programs reach a proxy only at a port, and the host reaches into the sandbox only with a socket. This joins the two. */
export async function openProxyPort(): Promise<void> {
  const server = createServer({ allowHalfOpen: true, noDelay: true }, (client) => {
    const proxy = connect({ path: PROXY_SOCKET, allowHalfOpen: true });
    client.on("error", () => proxy.destroy());
    proxy.on("error", () => client.destroy());
    client.pipe(proxy).pipe(client);
  });
  await once(server.listen(PROXY_PORT, "127.0.0.1"), "listening");
}
