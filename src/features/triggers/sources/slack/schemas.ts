import { z } from "zod";
import { LIMITS } from "../../../../limits.ts";

const MemberId = z.string().regex(/^[UW][A-Z\d]{2,20}$/, "must be a Slack member ID such as U012AB3CD");
const Caller = z.string().regex(/^(\*|[UW][A-Z\d]{2,20})$/, "must be a Slack member ID such as U012AB3CD, or *");

export const settings = {
  approvers: z
    .array(MemberId)
    .max(LIMITS.slackPeople)
    .nullish()
    .describe("The member IDs of those who may use the buttons of an approval. By default nobody may."),
  allowed_users: z
    .array(Caller)
    .max(LIMITS.slackPeople)
    .nullish()
    .describe("Who may use the agent besides the approvers: member IDs, and * for every full member."),
};

/** Slack shows them only once the app exists, and the app needs the trigger's URL. So they may come later. */
export const secrets = {
  signing_secret: z
    .string()
    .regex(/^[\da-z]{32,128}$/, "must be the Signing Secret from the app's Basic Information")
    .optional(),
  bot_token: z
    .string()
    .regex(/^xoxb-[\w-]{1,250}$/, "must be the Bot User OAuth Token, which starts with xoxb-")
    .optional(),
};

export type Thread = { channel: string; thread_ts: string };

/** `bot` is the app's own member ID, by which its posts are known. */
export type Address = Thread & { bot: string };

export type Said = Thread & {
  type: "message";
  user: string;
  ts: string;
  text: string;
  /** It mentions the app, or is a direct message. */
  isAddressed: boolean;
  /** Only their ids, since an event of a shared channel has no more. */
  files: string[];
  /** What the thread had before this time is shown to a new session. */
  latest: string;
};
export type Click = Thread & { type: "click"; user: string; name: string; call: string; allowed: boolean };
export type Data = Said | Click;
