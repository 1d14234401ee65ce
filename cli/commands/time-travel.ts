import type { Session } from "../../src/wire/anthropic/schemas/sessions.ts";
import { newestEvent } from "../client/events.ts";
import { sessionRoute } from "../client/workspace.ts";
import { BELAY } from "../output/invocation.ts";
import { type Replacements, replacementsOf } from "./choose.ts";
import type { Context } from "./context.ts";

type ForkOptions = Replacements & { at?: string; system?: string };

export async function fork(context: Context, sessionId: string, options: ForkOptions): Promise<void> {
  const { api, terminal } = context;
  const at = options.at ?? (await newestEvent(api, sessionId))?.id;
  if (at === undefined) throw new Error("Nothing has happened in this session yet, so there is nothing to fork.");
  const body = { at, system: options.system, ...(await replacementsOf(context, options)) };
  const forked = await api.post<Session>(sessionRoute(sessionId, "fork"), body);
  terminal.value(forked);
  terminal.line(forked.id);
  terminal.note(`Forked just after ${at}. To go on: ${BELAY} chat ${forked.id}`);
}

export async function rewind({ api, terminal }: Context, sessionId: string, to: string): Promise<void> {
  const before = await newestEvent(api, sessionId);
  terminal.value(await api.post(sessionRoute(sessionId, "rewind"), { to }));
  terminal.line(`The conversation and the files are as they were just after ${to}.`);
  if (before !== undefined) terminal.note(`To undo this: ${BELAY} rewind ${sessionId} ${before.id}`);
}
