import { z } from "zod";
import { namedObject, RESOURCE_FIELDS } from "../../../store/fields.ts";
import { pageOf } from "../../../store/paging.ts";
import { Advisor, AGENT_DEFINITION, ThreadAgent } from "./multiagent.ts";
import { SessionStatus, SessionUsage } from "./sessions.ts";

const InlineAgent = namedObject("InlineAgent", { type: z.literal("inline"), ...AGENT_DEFINITION });

export const Thread = namedObject("Thread", {
  type: z.literal("session_thread"),
  ...RESOURCE_FIELDS,
  session_id: z.string(),
  parent_thread_id: z.string().nullable(),
  agent: z.union([ThreadAgent, InlineAgent, Advisor]),
  status: SessionStatus,
  stats: z.object({ active_seconds: z.number(), duration_seconds: z.number() }),
  usage: SessionUsage.omit({ belay: true }),
  workflow_run_id: z.null(),
});
export type Thread = z.infer<typeof Thread>;

export const ThreadPage = pageOf(Thread, "ThreadPage");
export type ThreadPage = z.infer<typeof ThreadPage>;

export interface ThreadQuery {
  limit: number;
  page?: string | undefined;
  statuses?: SessionStatus[] | undefined;
}
