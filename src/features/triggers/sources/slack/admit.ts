// Who may use the agent, and what the model is told.

import { isRefusal } from "../../../../core/errors.ts";
import type { JsonObject } from "../../../../core/json.ts";
import { LIMITS } from "../../../../limits.ts";
import { OUTPUTS_FOLDER } from "../../../../sandbox/workspace/roots.ts";
import type { Admission } from "../../source.ts";
import { call, messagesIn, type Context } from "./api.ts";
import { download } from "./files.ts";
import { type SlackMessage, textOf } from "./receive.ts";
import type { Address, Click, Data, Said } from "./schemas.ts";

const GUIDANCE =
  "This is a message in a Slack thread. Your last message is posted there, so keep it short. It may use Markdown, " +
  `and cannot mention anyone. New files in ${OUTPUTS_FOLDER} are posted with it.`;

interface Person {
  name: string;
  real_name?: string;
  team_id: string;
  is_bot?: boolean;
  is_restricted?: boolean;
  is_ultra_restricted?: boolean;
  enterprise_user?: { teams?: string[] };
}

interface Speaker {
  name: string;
  mayCall: boolean;
}

/** Null for a bot, and for a guest or an outsider whom the trigger does not name. Nothing that they say is passed on. */
type Roster = (user: string) => Promise<Speaker | null>;

/** Slack is asked, since the teams that an event names may be the channel's rather than its author's. */
function rosterOf(context: Context, team: string): Roster {
  const allowed = [...(context.settings.approvers ?? []), ...(context.settings.allowed_users ?? [])];
  const look: Roster = async (id) => {
    const { user } = await call<{ user: Person }>(context, "users.info", { user: id });
    const isInTeam = user.team_id === team || user.enterprise_user?.teams?.includes(team);
    const isMember = isInTeam && !user.is_restricted && !user.is_ultra_restricted;
    const isNamed = allowed.includes(id);
    // Slackbot has no `is_bot`, and it says whatever it was told to.
    if (user.is_bot || id === "USLACKBOT" || !(isMember || isNamed)) return null;
    return { name: user.real_name ?? user.name, mayCall: isNamed || allowed.includes("*") };
  };
  const known = new Map<string, ReturnType<Roster>>();
  return (id) => known.get(id) ?? (known.set(id, look(id)).get(id) as ReturnType<Roster>);
}

function unlessRefused(error: unknown): null {
  if (isRefusal(error)) return null;
  throw error;
}

/** The thread's first message and its last few. An app's count too, since "look into this" often follows an alert. */
async function background(said: Said, roster: Roster, context: Context): Promise<JsonObject[]> {
  const messages: SlackMessage[] = [];
  for await (const message of messagesIn(context, said, { latest: said.latest })) {
    if (message.ts !== said.ts) messages.push(message);
    if (messages.length > LIMITS.slackEarlierMessages) messages.splice(1, 1);
  }
  const shown = [];
  for (const message of messages) {
    const from = message.bot_id ? "an app" : message.user && (await roster(message.user).catch(unlessRefused))?.name;
    if (from) shown.push({ from, text: textOf(message, LIMITS.slackEarlierChars) });
  }
  return shown;
}

async function admitMessage(said: Said, context: Context): Promise<Admission<Address>> {
  const { channel, thread_ts, ts, user, text } = said;
  if (!said.isAddressed && context.sessionId === null) return { type: "ignored", reason: "Its thread has no session." };
  const self = await call<{ team_id: string; user_id: string }>(context, "auth.test", {});
  const roster = rosterOf(context, self.team_id);
  const speaker = await roster(user);
  if (!speaker?.mayCall) return { type: "ignored", reason: `${user} is not in source.allowed_users.` };
  const from = speaker.name;
  const isFirstLook = context.sessionId === null && said.latest !== thread_ts;
  const thread = (isFirstLook && (await background(said, roster, context).catch(unlessRefused))) || [];
  const { files, missing } = await download(said.files, context);
  // Only a courtesy, and Slack shows it once however often it is added.
  await call(context, "reactions.add", { channel, timestamp: ts, name: "eyes" }).catch(() => {});
  const request = text.replaceAll(`@${self.user_id}`, "@you");
  return {
    type: "message",
    payload: {
      from,
      text: request,
      ...(missing.length > 0 && { files_not_attached: missing }),
      ...(thread.length > 0 && { other_messages_in_thread: thread }),
    },
    guidance: GUIDANCE,
    session: {
      title: request.replace(/^@you\b/, "").trim() || `A message from ${from}`,
      metadata: { slack_channel: channel, slack_thread_ts: thread_ts, slack_user: user },
    },
    files,
    replyTo: { channel, thread_ts, bot: self.user_id },
  };
}

async function admitClick(click: Click, context: Context): Promise<Admission<Address>> {
  const { channel, thread_ts, user, name, allowed } = click;
  if (context.settings.approvers?.includes(user)) {
    return { type: "approval", call: click.call, allowed, message: null, by: { id: `slack:${user}`, name } };
  }
  // Slack cannot be asked whether this was shown, so it is noted first, and a kill can only lose it.
  const press = `${user} ${click.call}`;
  if (context.sessionId !== null && context.notes.read().turnedAway !== press) {
    context.notes.write({ turnedAway: press });
    const text = "Only the approvers who are named on the trigger can decide this.";
    await call(context, "chat.postEphemeral", { channel, thread_ts, user, text }).catch(() => {});
  }
  return { type: "ignored", reason: `${user} is not in source.approvers.` };
}

export function admit(data: Data, context: Context): Promise<Admission<Address>> {
  return data.type === "click" ? admitClick(data, context) : admitMessage(data, context);
}
