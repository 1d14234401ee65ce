// Runs inside a local sandbox and does there what a container engine does: it starts the entrypoint, runs execs, and
// leads traffic in and out. It ends with the entrypoint, and the sandbox ends with it.
import { spawn } from "node:child_process";
import { reply, serve } from "../../../container/runner/server-http.ts";
import { PROXY_PORT, PROXY_SOCKET, SOCKETS } from "../../../src/sandbox/local/wire.ts";
import { RUNNER_PORT } from "../../../src/sandbox/resident/wire.ts";
import { bridge } from "./bridge.ts";
import { serveExec, startExec } from "./execs.ts";

const [program, ...args] = process.argv.slice(2);
if (program === undefined) throw new Error("Usage: guest.mjs ENTRYPOINT...");

// Agents tidy up with `pkill node`, which must not find this process.
process.title = "belay-guest";

// Programs in the sandbox use ports, and the host reaches into it only with sockets.
await bridge({ host: "127.0.0.1", port: PROXY_PORT }, { path: PROXY_SOCKET });
await bridge({ path: SOCKETS.runner }, { host: "127.0.0.1", port: RUNNER_PORT });
spawn(program, args, { stdio: "ignore" }).once("exit", () => process.exit());

serve(async (request, response) => {
  const [, area, id, ...rest] = (request.url ?? "").split("/");
  if (area !== "execs") return reply(response, 404, "No such route.");
  return id === undefined ? startExec(request, response) : serveExec(Number(id), rest.join("/"), request, response);
}).listen(SOCKETS.guest, () => process.stdout.write("ready\n"));
