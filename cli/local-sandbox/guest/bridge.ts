import { once } from "node:events";
import { connect, createServer } from "node:net";

type Address = { path: string } | { host: string; port: number };

const BOTH_SIDES = { allowHalfOpen: true, noDelay: true };

/** Listens at `from`, and joins each connection to a new one to `to`, byte for byte. */
export async function bridge(from: Address, to: Address): Promise<void> {
  const server = createServer(BOTH_SIDES, (client) => {
    const upstream = connect({ ...to, ...BOTH_SIDES });
    client.on("error", () => upstream.destroy());
    upstream.on("error", () => client.destroy());
    client.pipe(upstream).pipe(client);
  });
  await once(server.listen(from), "listening");
}
