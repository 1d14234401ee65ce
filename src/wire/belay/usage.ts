import { z } from "zod";
import { ADMIN, requireServerAccess, SERVER_KEY } from "../../features/keys/access.ts";
import { readSpending } from "../../features/spending/report.ts";
import { Spending } from "../../features/spending/schemas.ts";
import { readUsage } from "../../features/usage/query.ts";
import { Dimension, UsagePage } from "../../features/usage/schemas.ts";
import { Reference } from "../../store/fields.ts";
import { serverStore } from "../../store/store.ts";
import { PAGE_PARAMS } from "../http/list-query.ts";
import { Routes, strictQuery } from "../http/router.ts";

export const usageRoutes = new Routes("Usage");

const Day = z.iso.date({ error: "must be a day, such as 2027-01-31" }).optional();

const UsageParams = strictQuery({
  ...PAGE_PARAMS,
  from: Day.describe("The first day, in UTC."),
  to: Day.describe("The last day, in UTC."),
  group_by: z
    .string()
    .transform((text) => text.split(","))
    .pipe(z.array(Dimension))
    .optional()
    .describe(`Any of ${Dimension.options.join()}. All of them by default.`),
  key_id: Reference.optional(),
  agent_id: Reference.optional(),
  model: Reference.optional(),
  all_namespaces: z.enum(["true", "false"]).optional().describe("Only for `BELAY_API_KEY`."),
});

usageRoutes.add(
  "GET /v1/belay/usage",
  "Sum cost, tokens and sandbox time, of deleted sessions too",
  { id: "listUsage", scopes: ADMIN, query: UsageParams, answer: UsagePage },
  ({ store, env, caller, query: { group_by = Dimension.options, key_id, agent_id, all_namespaces, ...rest } }) => {
    const isAll = all_namespaces === "true";
    if (isAll) requireServerAccess(caller, SERVER_KEY, "all_namespaces");
    const query = { ...rest, groupBy: group_by, keyId: key_id, agentId: agent_id };
    return readUsage(isAll ? serverStore(env) : store, query);
  },
);

usageRoutes.add(
  "GET /v1/belay/spending",
  "Get the daily spending of the namespace and its keys, against their caps",
  { id: "getSpending", scopes: ADMIN, answer: Spending, says: "The amounts that the caps count." },
  ({ store }) => readSpending(store, Date.now()),
);
