// Posts replies. Slack takes no idempotency key, so a retry first reads the thread, and posts only what is not there.

import { isRefusal, RequestError } from "../../../../core/errors.ts";
import type { Reply, Settlement, Stamp } from "../../source.ts";
import { call, messagesIn, type Context } from "./api.ts";
import { markOf, postsOf, verdictOf } from "./blocks.ts";
import { newOutputs, share } from "./files.ts";
import { SKEW_S, type SlackMessage } from "./receive.ts";
import type { Address } from "./schemas.ts";

const QUIET = { parse: "none", link_names: false } as const;

async function ownPosts(to: Address, since: number, context: Context): Promise<SlackMessage[]> {
  const own = [];
  for await (const message of messagesIn(context, to, { oldest: `${Math.floor(since / 1000) - SKEW_S}` })) {
    if (message.user === to.bot) own.push(message);
  }
  return own;
}

function find(posts: SlackMessage[], replyId: string, part: number): SlackMessage | undefined {
  return posts.find(({ blocks }) => blocks?.[0]?.block_id === markOf(replyId, part));
}

export async function post(reply: Reply, to: Address, context: Context, isRetry: boolean): Promise<void> {
  const { channel, thread_ts } = to;
  const own = isRetry ? await ownPosts(to, reply.createdAt, context) : [];
  // The notes of what was shared end with the thread's session.
  const sessionId = reply.type === "answer" && reply.sessionId === context.sessionId ? reply.sessionId : null;
  const { files, leftOut } = sessionId ? await newOutputs(sessionId, reply.id, context) : { files: [], leftOut: 0 };

  const hasApprovers = Boolean(context.settings.approvers?.length);
  for (const [part, content] of postsOf(reply, { hasApprovers, leftOut }).entries()) {
    const args = { channel, thread_ts, ...content, ...QUIET, unfurl_links: false, unfurl_media: false };
    if (!find(own, reply.id, part)) await call(context, "chat.postMessage", args);
  }

  const shown = new Set(own.flatMap((message) => message.files ?? []).map(({ id }) => id));
  const problems: string[] = [];
  for (const file of files) {
    await share(file, to, shown, context).catch((error: unknown) => {
      if (!isRefusal(error)) throw error;
      // The agent has changed the file since, so its next answer brings it.
      if (error.code !== "not_found") problems.push(`${file.filename} may not have been posted. ${error.message}`);
    });
  }
  if (problems.length > 0) throw new RequestError("invalid", problems.join(" "));
}

/** The call stays on show, and the verdict replaces all below it. */
export async function settle(settlement: Settlement & Stamp, to: Address, context: Context): Promise<void> {
  const asked = find(await ownPosts(to, settlement.askedAt, context), settlement.call, 0);
  if (!asked) return;
  const { text, blocks } = verdictOf(settlement);
  const content = { text, blocks: [asked.blocks?.[0], ...blocks] };
  await call(context, "chat.update", { channel: to.channel, ts: asked.ts, ...content, ...QUIET });
}
