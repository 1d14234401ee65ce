import { ANY_KEY } from "../../features/keys/access.ts";
import { listApprovals } from "../anthropic/catalog/approvals.ts";
import { ApprovalPage } from "../anthropic/schemas/approvals.ts";
import { PAGE_PARAMS } from "../http/list-query.ts";
import { Routes, strictQuery } from "../http/router.ts";

export const approvalRoutes = new Routes("Approvals");

approvalRoutes.add(
  "GET /v1/belay/approvals",
  "List the calls that wait for approval in any session, from an index that may trail by a moment",
  {
    id: "listApprovals",
    scopes: ANY_KEY,
    query: strictQuery(PAGE_PARAMS),
    answer: ApprovalPage,
    says: "A page of them, oldest first.",
  },
  ({ store, query }) => listApprovals(store, query),
);
