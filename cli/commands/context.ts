import { messageOf } from "../../src/core/errors.ts";
import { hasCode } from "../../src/util/error-code.ts";
import { Api } from "../client/api.ts";
import { chooseServer, type Server } from "../client/server.ts";
import { type Demand, findOrStartServer } from "../dev/on-demand.ts";
import { Terminal } from "../output/terminal.ts";

export interface Context {
  api: Api;
  terminal: Terminal;
}

function leaveOnBrokenOutput(error: unknown): never {
  if (hasCode(error, "EPIPE")) process.exit(EXIT.brokenPipe);
  throw error;
}

/** Runs a command, and turns any failure into a message and an exit code. */
export async function withTerminal(
  json: boolean,
  action: (terminal: Terminal) => Promise<number | void>,
  explain: (error: unknown) => string = messageOf,
): Promise<number> {
  const terminal = new Terminal(json, process.stdout, process.stderr);
  process.stdout.on("error", leaveOnBrokenOutput);
  process.stderr.on("error", leaveOnBrokenOutput);
  try {
    return (await action(terminal)) ?? EXIT.ok;
  } catch (error) {
    const message = explain(error);
    terminal.endLine();
    terminal.value({ type: "cli.error", message });
    terminal.note(`error: ${message}`, "red");
    return EXIT.failed;
  }
}

/** The same for a command that needs a server. */
export function withContext(
  json: boolean,
  demand: Demand,
  action: (context: Context) => Promise<number | void>,
): Promise<number> {
  let api: Api | undefined;
  const connected = async (terminal: Terminal): Promise<number | void> => {
    using held = new DisposableStack();
    const findLocal = (): Promise<Server | undefined> =>
      findOrStartServer(process.env.BELAY_URL ? "never" : demand, held, (text) => terminal.note(text));
    const server = {
      ...(await chooseServer(process.env, findLocal)),
      namespace: process.env.BELAY_NAMESPACE || undefined,
    };
    api = new Api(server, (text) => terminal.note(text, "yellow"));
    return await action({ api, terminal });
  };
  return withTerminal(json, connected, (error) => api?.explain(error) ?? messageOf(error));
}

export const EXIT = { ok: 0, failed: 1, interrupted: 130, brokenPipe: 141 } as const;
