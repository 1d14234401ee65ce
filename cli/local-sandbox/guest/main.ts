// Runs inside a local sandbox and does there what a container engine does: it starts the entrypoint, reaches ports, runs
// execs and leads traffic out. It ends with the entrypoint, and the sandbox ends with it.
// Usage: guest.mjs SOCKET ENTRYPOINT...
import { spawn } from "node:child_process";
import { Agent } from "node:http";
import { reply, serve } from "../../../container/runner/server-http.ts";
import { forward } from "../forward.ts";
import { serveExec, startExec } from "./execs.ts";
import { openProxyPort } from "./proxy-port.ts";

const [socket, program, ...args] = process.argv.slice(2);
if (socket === undefined || program === undefined) throw new Error("Usage: guest.mjs SOCKET ENTRYPOINT...");

// Agents tidy up with `pkill node`, which must not find this process.
process.title = "belay-guest";

await openProxyPort();
spawn(program, args, { stdio: "ignore" }).once("exit", () => process.exit());

const agent = new Agent({ keepAlive: true });

serve(async (request, response) => {
  const [, area, id, ...rest] = (request.url ?? "").split("/");
  if (area === "ports") {
    return forward(request, response, { agent, host: "127.0.0.1", port: Number(id), path: `/${rest.join("/")}` });
  }
  if (area !== "execs") return reply(response, 404, "No such route.");
  return id === undefined ? startExec(request, response) : serveExec(Number(id), rest.join("/"), request, response);
}).listen(socket, () => process.stdout.write("ready\n"));
