import type { VNode } from "preact";
import type { TriggerDelivery, TriggerDeliveryStatus } from "../../src/features/triggers/schemas.ts";
import type { Dependency } from "../../src/wire/anthropic/schemas/dependencies.ts";
import type { NewTrigger, Trigger } from "../../src/wire/anthropic/schemas/triggers.ts";
import { can } from "../client/access.ts";
import { get, post } from "../client/api.ts";
import { useList, useQuery } from "../client/query.ts";
import { href, hrefWith } from "../client/route.ts";
import { inWords } from "../client/wording.ts";
import { showBudget } from "../forms/run.tsx";
import { SOURCE_FORMS } from "../forms/sources/index.ts";
import { EditTrigger, NewTriggerForm, showSecret, TRIGGERS } from "../forms/trigger.tsx";
import { ActionButton } from "../ui/action.tsx";
import { badgeOf, type Statuses } from "../ui/badge.tsx";
import { Deliveries } from "../ui/deliveries.tsx";
import { Confirm, FormDialog, openDialog } from "../ui/dialog.tsx";
import { Facts } from "../ui/facts.tsx";
import { Select } from "../ui/field.tsx";
import { Page } from "../ui/page.tsx";
import { Empty, Loaded, Problem } from "../ui/states.tsx";
import { type Column, Named, Table } from "../ui/table.tsx";
import { Time } from "../ui/time.tsx";
import type { Values } from "../ui/values.ts";
import { loadUses, OldVersion, setupFacts, Status, useGone, type Uses, whyNot } from "./unattended.tsx";

const STATUSES: Statuses<TriggerDeliveryStatus> = {
  waiting: ["Waiting", "warn"],
  delivered: ["Delivered", "good"],
  ignored: ["Ignored", "plain"],
  cancelled: ["Cancelled", "warn"],
  failed: ["Failed", "bad"],
};

const sourceLabel = ({ source: { type } }: Trigger): string => SOURCE_FORMS[type]?.label ?? type;

const columnsWith = (gone: Dependency[] | undefined): Column<Trigger>[] => [
  {
    title: "Trigger",
    cell: ({ id, name }) => (
      <Named id={id} href={href("triggers", id)}>
        {name}
      </Named>
    ),
  },
  { title: "Status", cell: (trigger) => gone && <Status of={trigger} gone={gone} /> },
  { title: "Source", cell: sourceLabel },
  { title: "Created", kind: "minor", cell: ({ created_at }) => <Time at={created_at} /> },
];

export function TriggersPage(): VNode {
  const gone = useGone("trigger");
  const query = useList<Trigger>(TRIGGERS, {}, true);
  const none = (
    <Empty title="No triggers yet">
      <p>A trigger starts a session when an outside event arrives, and sends it the later events of that thread.</p>
    </Empty>
  );
  return (
    <Page
      title="Triggers"
      about="Sessions that outside events start."
      create={{ need: "admin", label: "New trigger", form: <NewTriggerForm /> }}
    >
      <Problem text={query.problem ? null : gone.problem} retry={gone.reload} />
      <Table query={query} columns={columnsWith(gone.data)} empty={none} />
    </Page>
  );
}

const DELIVERY_COLUMNS: Column<TriggerDelivery>[] = [
  {
    title: "Event",
    cell: ({ outside_id, summary, session_id }) => (
      <Named id={outside_id} href={session_id && href("sessions", session_id)}>
        {summary || (session_id && "Empty")}
      </Named>
    ),
  },
  { title: "Thread", kind: "minor", cell: ({ thread }) => thread },
  {
    title: "Outcome",
    cell: ({ status, reason, reply_error }) => (
      <>
        {badgeOf(STATUSES[status])} {reason}{" "}
        {reply_error && <span class="warn">A reply is not posted: {reply_error}</span>}
      </>
    ),
  },
  { title: "Received", kind: "number", cell: ({ received_at }) => <Time at={received_at} /> },
];

/** By seconds. */
const OVERLAPS = { 0: "Stops working now", 3600: "Works for another hour", 86400: "Works for another day" };

function Rotate({ path }: { path: string }): VNode {
  const rotate = async ({ number }: Values): Promise<void> =>
    showSecret(await post<NewTrigger>(`${path}/rotate_secret`, { overlap_s: number("overlap_s") }));
  return (
    <FormDialog title="Rotate the secret" verb="Rotate" submit={rotate}>
      <Select label="The old secret" name="overlap_s" options={OVERLAPS} initial="0" />
    </FormDialog>
  );
}

function Actions({ id, status, source }: Trigger): VNode {
  const path = `${TRIGGERS}/${id}`;
  const isActive = status === "active";
  const { Action } = SOURCE_FORMS[source.type] ?? {};
  return (
    <>
      <Confirm
        verb="Archive"
        what="this trigger"
        effect="Its address stops working, its secrets are erased, and nothing that waits is delivered or posted."
        act={() => post(`${path}/archive`)}
      />
      {SOURCE_FORMS[source.type]?.needsSecret && (
        <button onClick={() => openDialog(<Rotate path={path} />)}>Rotate secret</button>
      )}
      {Action && <Action path={path} />}
      <button onClick={() => openDialog(<EditTrigger id={id} />)}>Edit</button>
      <ActionButton need="admin" act={() => post(`${path}/${isActive ? "pause" : "unpause"}`)}>
        {isActive ? "Pause" : "Resume"}
      </ActionButton>
    </>
  );
}

function TriggerFacts({ trigger, uses }: { trigger: Trigger; uses: Uses }): VNode {
  const { id, source, max_working_sessions, max_daily_sessions } = trigger;
  const sessions = (
    <>
      At most {max_working_sessions} at work, and {max_daily_sessions} started in 24 hours.{" "}
      <a href={hrefWith({ deployment_id: id }, "sessions")}>See them</a>
    </>
  );
  return (
    <Facts
      facts={[
        ["Status", <Status of={trigger} gone={uses.gone} />],
        ["Source", sourceLabel(trigger)],
        ["Address", <code>{trigger.url}</code>],
        ...(SOURCE_FORMS[source.type]?.facts(source, trigger) ?? []),
        ["Instructions", trigger.instructions],
        ["Rubric", trigger.outcome?.rubric.content ?? "None"],
        ...setupFacts(trigger, uses),
        ["Budget", showBudget(trigger, "session")],
        ["Sessions", sessions],
      ]}
    />
  );
}

export function TriggerPage({ id }: { id: string }): VNode {
  const path = `${TRIGGERS}/${id}`;
  const load = async (): Promise<[Trigger, Uses]> => {
    const trigger = await get<Trigger>(path);
    return [trigger, await loadUses(trigger)];
  };
  const query = useQuery(path, load, { polls: true });
  const [shown] = query.data ?? [];
  const actions = shown?.archived_at === null && can("admin") && <Actions {...shown} />;
  return (
    <Page title={shown?.name ?? "Trigger"} actions={actions}>
      <Loaded query={query}>
        {([trigger, uses]) => (
          <>
            <Problem
              text={
                whyNot(uses.gone, "trigger") ??
                (trigger.paused_message && `${inWords(trigger.paused_message)} Its deliveries wait.`)
              }
            />
            <OldVersion {...uses} of={trigger} path={path} canChange={can("admin")} />
            <TriggerFacts trigger={trigger} uses={uses} />
            <Deliveries
              path={path}
              statuses={STATUSES}
              columns={DELIVERY_COLUMNS}
              idOf={(delivery) => delivery.id}
              empty="Nothing has arrived lately."
            />
          </>
        )}
      </Loaded>
    </Page>
  );
}
