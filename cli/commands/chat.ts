import { changeBounds } from "../client/bounds.ts";
import { Conversation, INTERRUPT, message } from "../client/conversation.ts";
import type { Outcome } from "../client/turn.ts";
import { beginSession, checkFolderOptions, type StartOptions } from "./begin.ts";
import { type FileReport, reportChanges } from "./changes.ts";
import { type Context, EXIT } from "./context.ts";
import { awaitTurn, conclude, type Ending, isFinished, verdictOf } from "./follow.ts";
import { Lines } from "./lines.ts";

async function open(context: Context, sessionId: string | undefined, options: StartOptions): Promise<Conversation> {
  const { api, terminal } = context;
  if (sessionId === undefined) return new Conversation(api, terminal, await beginSession(context, null, options));
  if ((options.model ?? options.agent ?? options.environment ?? options.permissions) !== undefined) {
    throw new Error("--model, --agent, --environment and --permissions are only for a new session.");
  }
  checkFolderOptions(options);
  await changeBounds(api, sessionId, options);
  return new Conversation(api, terminal, sessionId);
}

export async function chat(context: Context, earlier: string | undefined, options: StartOptions): Promise<number> {
  const { terminal } = context;
  const conversation = await open(context, earlier, options);
  const { sessionId } = conversation;
  const interactive = process.stdin.isTTY;
  const take = (turn: Promise<Outcome>): Promise<Ending> => awaitTurn(terminal, conversation, turn);
  if (interactive)
    terminal.note("Type at any time, also to steer. Ctrl-C interrupts a turn, and leaves at the prompt.");

  const lines = new Lines(terminal, conversation);
  const files = new Map<string, FileReport>();
  const report = async (wanted: StartOptions): Promise<void> => {
    for (const file of await reportChanges(context, sessionId, wanted)) files.set(file.path, file);
  };
  let ending: Ending;
  try {
    ending = await take(conversation.catchUp());
    // A session that is paused at a bound takes no messages.
    while (ending.outcome !== "budget_reached") {
      const byJob = interactive && (await conversation.jobComesBefore(lines.ready()));
      const line = byJob ? null : await lines.next();
      if (line === undefined) break;
      // The tool's result cannot come from here, and the message would wait for it.
      const abandon = ending.outcome === "requires_action" ? [INTERRUPT] : [];
      ending = await take(line === null ? conversation.follow() : conversation.follow(...abandon, message(line)));
      const finished = isFinished(ending);
      if (finished && options.write) await report(options);
      if (ending.outcome === "terminated" || (!finished && !interactive)) break;
      if (ending.outcome === "refusal" || ending.outcome === "requires_action") {
        terminal.line(`! ${verdictOf(ending.outcome)}.`, "yellow");
      }
      if (interactive) terminal.line("");
    }
  } finally {
    lines.close();
  }
  const unwritten = !options.write || !isFinished(ending);
  if (unwritten && (options.dir !== undefined || earlier === undefined)) await report({ dir: options.dir });
  const code = await conclude(context, sessionId, ending, [...files.values()]);
  return interactive && (ending.cancelled || ending.outcome === "interrupted") ? EXIT.ok : code;
}
