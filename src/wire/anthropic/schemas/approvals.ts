import { z } from "zod";
import { namedObject, Timestamp } from "../../../store/fields.ts";
import { pageOf } from "../../../store/paging.ts";

export const Approval = namedObject("Approval", {
  session_id: z.string(),
  tool_use_id: z.string().describe("Answer with a `user.tool_confirmation` that names this."),
  name: z.string(),
  input: z.record(z.string(), z.unknown()).nullable().describe("Null if it is large. The call's event has it."),
  reason: z.string().nullable().describe("Why it needs approval, unless its tool always does."),
  requested_at: Timestamp,
  expires_at: Timestamp.nullable(),
});
export type Approval = z.infer<typeof Approval>;

export const ApprovalPage = pageOf(Approval, "ApprovalPage");
export type ApprovalPage = z.infer<typeof ApprovalPage>;

export const Decider = z
  .object({ id: z.string(), name: z.string() })
  .meta({ id: "Decider", description: "The key or token that answered an approval, or changed a session." });
