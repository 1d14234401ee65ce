import { messageOf } from "../../src/core/ports/faults.ts";
import { Api } from "../client/api.ts";
import { chooseServer } from "../client/server.ts";
import { findLocalServer } from "../dev/discovery.ts";
import { hasCode } from "../dev/failure.ts";
import { Terminal } from "../output/terminal.ts";
import { EXIT } from "./exit.ts";

export interface Context {
  api: Api;
  terminal: Terminal;
}

function leaveOnBrokenOutput(error: unknown): never {
  if (hasCode(error, "EPIPE")) process.exit(EXIT.brokenPipe);
  throw error;
}

/** Runs a client command, and turns any failure into a message and an exit code. */
export async function withContext(json: boolean, action: (context: Context) => Promise<number>): Promise<number> {
  const terminal = new Terminal(json, process.stdout, process.stderr);
  process.stdout.on("error", leaveOnBrokenOutput);
  process.stderr.on("error", leaveOnBrokenOutput);
  let api: Api | undefined;
  try {
    api = new Api(await chooseServer(process.env, findLocalServer), (text) => terminal.note(text, "yellow"));
    return await action({ api, terminal });
  } catch (error) {
    const message = api?.explain(error) ?? messageOf(error);
    terminal.endLine();
    terminal.value({ type: "cli.error", message });
    terminal.note(`error: ${message}`, "red");
    return EXIT.failed;
  }
}
