import { slackAppLink, slackManifest } from "../../src/client/slack-app.ts";
import { showAge } from "../../src/client/text.ts";
import type { TriggerDelivery } from "../../src/features/triggers/schemas.ts";
import type { NewTrigger, Trigger } from "../../src/wire/anthropic/schemas/triggers.ts";
import { route } from "../client/api.ts";
import { BELAY } from "../output/invocation.ts";
import { type LimitOptions, printList } from "../output/table.ts";
import type { Context } from "./context.ts";

export async function list({ api, terminal }: Context): Promise<void> {
  const triggers = await printList(terminal, api.list<Trigger>("/v1/belay/triggers"), {
    cells: {
      TRIGGER: ({ id }) => id,
      STATUS: ({ status }) => status,
      SOURCE: ({ source }) => source.type,
      URL: ({ url }) => url,
      NAME: ({ name }) => name,
    },
    empty: `No triggers yet. Put a file in triggers/, and run: ${BELAY} apply`,
    isWhole: true,
  });
  for (const { id, paused_message } of triggers)
    if (paused_message !== null) terminal.note(`${id} paused itself. ${paused_message}`);
}

export async function deliveries(
  { api, terminal }: Context,
  id: string,
  options: LimitOptions & { status?: string },
): Promise<void> {
  const items = api.list<TriggerDelivery>(route`/v1/belay/triggers/${id}/deliveries`, { status: options.status });
  await printList(terminal, items, {
    ...options,
    cells: {
      DELIVERY: ({ outside_id }) => outside_id,
      THREAD: ({ thread }) => thread ?? "-",
      AGE: ({ received_at }) => showAge(received_at),
      STATUS: ({ status }) => status,
      SESSION: ({ session_id }) => session_id ?? "-",
      WHY: ({ reason, reply_error }) => reason ?? (reply_error && `A reply is not posted: ${reply_error}`) ?? "",
    },
    empty: "No deliveries.",
    isWhole: true,
  });
}

async function change({ api, terminal }: Context, id: string, action: "pause" | "unpause"): Promise<void> {
  const trigger = await api.post<Trigger>(route`/v1/belay/triggers/${id}/${action}`);
  terminal.value(trigger);
  terminal.line(`${action === "pause" ? "Paused" : "Unpaused"} ${trigger.id} (${trigger.name}).`);
}

export const pause = (context: Context, id: string): Promise<void> => change(context, id, "pause");
export const unpause = (context: Context, id: string): Promise<void> => change(context, id, "unpause");

export async function rotate({ api, terminal }: Context, id: string, { overlap }: { overlap?: number }): Promise<void> {
  const trigger = await api.post<NewTrigger>(route`/v1/belay/triggers/${id}/rotate_secret`, { overlap_s: overlap });
  if (trigger.secret === null) throw new Error("The secret was replaced, but lost on the way. Rotate it again.");
  terminal.value(trigger);
  terminal.line(trigger.secret);
}

export async function slackApp({ api, terminal }: Context, id: string): Promise<void> {
  const trigger = await api.get<Trigger>(route`/v1/belay/triggers/${id}`);
  if (trigger.source.type !== "slack") throw new Error(`The source of ${id} is ${trigger.source.type}, not slack.`);
  terminal.value(slackManifest(trigger));
  terminal.line(slackAppLink(trigger));
  if (!trigger.url.startsWith("https:"))
    terminal.note(`Slack must reach ${trigger.url}. Make the trigger at a public address.`);
  terminal.note("Create and install the app there, and turn on Delayed Events under Event Subscriptions.");
  terminal.note("Then give the trigger source.signing_secret and source.bot_token.");
}
