import type { VNode } from "preact";
import { isCall } from "../../src/client/open-calls.ts";
import type { Approval } from "../../src/wire/anthropic/schemas/approvals.ts";
import type { EventPage } from "../../src/wire/anthropic/schemas/events.ts";
import type { Session } from "../../src/wire/anthropic/schemas/sessions.ts";
import { get } from "../client/api.ts";
import { useList, useQuery } from "../client/query.ts";
import { href } from "../client/route.ts";
import { titleOf } from "../session/summary.tsx";
import { ApprovalCard } from "../ui/approval.tsx";
import { Page } from "../ui/page.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { Listed } from "../ui/table.tsx";
import { Time } from "../ui/time.tsx";

/** The list leaves a large input out, and nobody should approve what they have not seen. */
async function inputOf({ input, session_id, tool_use_id, requested_at }: Approval): Promise<Record<string, unknown>> {
  if (input !== null) return input;
  let page: string | undefined;
  do {
    const events: EventPage = await get(`/v1/sessions/${session_id}/events`, { "created_at[gte]": requested_at, page });
    const call = events.data.find(({ id }) => id === tool_use_id);
    if (call && isCall(call)) return call.input;
    page = events.next_page ?? undefined;
  } while (page !== undefined);
  throw new Error("The call could not be read. Open its session to answer it.");
}

function Item({ approval, place }: { approval: Approval; place: number }): VNode {
  const { session_id, tool_use_id, name, reason, requested_at, expires_at } = approval;
  const query = useQuery(tool_use_id, () =>
    Promise.all([inputOf(approval), get<Session>(`/v1/sessions/${session_id}`)]),
  );
  return (
    <Loaded query={query}>
      {([input, session]) => (
        <ApprovalCard
          sessionId={session_id}
          callId={tool_use_id}
          name={name}
          input={input}
          reason={reason}
          place={place}
        >
          <a href={href("sessions", session_id)}>{titleOf(session)}</a> · <Time at={requested_at} />
          {expires_at !== null && [" · expires ", <Time at={expires_at} />]}
        </ApprovalCard>
      )}
    </Loaded>
  );
}

export function ApprovalsPage(): VNode {
  const query = useList<Approval>("/v1/belay/approvals", {}, true);
  const none = (
    <Empty title="Nothing waits for you">
      <p>A call shows up here when its agent's policy or one of its rules says to ask.</p>
    </Empty>
  );
  return (
    <Page title="Approvals" about="Calls that wait in any session, oldest first.">
      <Listed query={query} empty={none}>
        {(items) => items.map((item, index) => <Item key={item.tool_use_id} approval={item} place={index} />)}
      </Listed>
    </Page>
  );
}
