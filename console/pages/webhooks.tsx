import type { VNode } from "preact";
import { counted } from "../../src/client/text.ts";
import type {
  NewWebhook,
  Webhook,
  WebhookDelivery,
  WebhookEvent,
  WebhookEventType,
} from "../../src/features/webhooks/schemas.ts";
import { post, remove } from "../client/api.ts";
import { useList, useResource } from "../client/query.ts";
import { go, href } from "../client/route.ts";
import { badgeOf, type Statuses } from "../ui/badge.tsx";
import { Code, fileLines } from "../ui/code.tsx";
import { Deliveries } from "../ui/deliveries.tsx";
import { Confirm, FormDialog, openDialog, ViewDialog } from "../ui/dialog.tsx";
import { EditDialog } from "../ui/edit.tsx";
import { Facts } from "../ui/facts.tsx";
import { Input } from "../ui/field.tsx";
import { Page } from "../ui/page.tsx";
import { SecretDialog } from "../ui/secret.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { buttonsColumn, type Column, Named, Table } from "../ui/table.tsx";
import { Time } from "../ui/time.tsx";
import type { Values } from "../ui/values.ts";

const WEBHOOKS = "/v1/belay/webhooks";

const EVENTS: Record<WebhookEventType, string> = {
  "session.status_idled": "A session goes idle",
  "session.requires_action": "A call waits for an answer",
  "session.budget_reached": "A limit pauses a session",
  "session.outcome_evaluation_ended": "A grader gives its verdict",
  "belay.session_failed": "A session fails",
  "deployment.created": "A schedule is made",
  "deployment.updated": "A schedule is changed",
  "deployment.paused": "A schedule is paused",
  "deployment.unpaused": "A schedule is resumed",
  "deployment.archived": "A schedule is archived",
  "deployment_run.started": "A schedule's run starts",
  "deployment_run.succeeded": "A schedule's run succeeds",
  "deployment_run.failed": "A schedule's run fails",
};

const STATUSES: Statuses<WebhookDelivery["status"]> = {
  delivered: ["Delivered", "good"],
  retrying: ["Retrying", "warn"],
  failed: ["Failed", "bad"],
};

function Fields({ webhook }: { webhook?: Webhook }): VNode {
  return (
    <>
      <Input
        label="Address"
        hint="A public address on port 80 or 443, or a host that the server maps."
        name="url"
        type="url"
        required
        placeholder="https://example.com/hooks/belay"
        initial={webhook?.url}
      />
      <Input label="Description" name="description" initial={webhook?.description} />
      <fieldset class="event-types">
        <legend>Events</legend>
        {(Object.keys(EVENTS) as WebhookEventType[]).map((type) => (
          <label key={type} title={type}>
            <input type="checkbox" name="events" value={type} defaultChecked={webhook?.events.includes(type) ?? true} />
            {EVENTS[type]}
          </label>
        ))}
      </fieldset>
    </>
  );
}

function changes({ patch, text, all }: Values): object {
  if (all("events").length === 0) throw new Error("events: choose at least one");
  return patch({ url: text, description: text, events: all });
}

async function create(values: Values): Promise<void> {
  const { secret } = await post<NewWebhook>(WEBHOOKS, changes(values));
  if (secret === null)
    throw new Error("The webhook was made, but its secret was lost on the way. Delete it, and try again.");
  openDialog(<SecretDialog title="The secret that signs its requests" secret={secret} />);
}

function LastDelivery({ id }: Webhook): VNode | null {
  const { data, problem } = useList<WebhookDelivery>(`${WEBHOOKS}/${id}/deliveries`, { limit: 1 });
  const [last] = data?.data ?? [];
  if (!last) return <span class="muted">{data ? "Nothing sent yet" : problem}</span>;
  return (
    <>
      {badgeOf(STATUSES[last.status])} <Time at={last.last_attempt_at} />
    </>
  );
}

const COLUMNS: Column<Webhook>[] = [
  {
    title: "Webhook",
    cell: ({ id, url }) => (
      <Named id={id} href={href("webhooks", id)}>
        {url}
      </Named>
    ),
  },
  { title: "Description", kind: "minor", cell: ({ description }) => description },
  { title: "Sends", cell: ({ events }) => `${counted(events.length, "kind")} of event` },
  { title: "Last delivery", cell: (webhook) => <LastDelivery {...webhook} /> },
];

export function WebhooksPage(): VNode {
  const form = (
    <FormDialog title="New webhook" verb="Create" submit={create}>
      <Fields />
    </FormDialog>
  );
  const none = (
    <Empty title="No webhooks yet">
      <p>A webhook tells your server when a session ends, fails or needs a person.</p>
    </Empty>
  );
  return (
    <Page
      title="Webhooks"
      about="Signed requests that Belay sends when something happens."
      create={{ need: "admin", label: "New webhook", form }}
    >
      <Table query={useList<Webhook>(WEBHOOKS)} columns={COLUMNS} empty={none} />
    </Page>
  );
}

function Subject({ data }: WebhookEvent): VNode {
  if ("session_id" in data) return <a href={href("sessions", data.session_id)}>{data.type}</a>;
  if ("deployment_id" in data) return <a href={href("schedules", data.deployment_id)}>{data.type}</a>;
  return <>{data.type}</>;
}

function Body(event: WebhookEvent): VNode {
  return (
    <ViewDialog title="What was sent">
      <Code id={event.id} lines={fileLines(JSON.stringify(event, null, 2))} />
    </ViewDialog>
  );
}

const DELIVERY_COLUMNS: Column<WebhookDelivery>[] = [
  {
    title: "Event",
    cell: ({ event }) => (
      <Named id={event.id}>
        <Subject {...event} />
      </Named>
    ),
  },
  { title: "Status", cell: ({ status }) => badgeOf(STATUSES[status]) },
  { title: "Answer", cell: ({ error, response_status }) => error ?? `HTTP ${response_status}` },
  { title: "Tries", kind: "minor", cell: ({ attempts }) => attempts },
  { title: "Last try", cell: (delivery) => <Time at={delivery.last_attempt_at} /> },
  buttonsColumn(({ event }) => <button onClick={() => openDialog(<Body {...event} />)}>Body</button>),
];

export function WebhookPage({ id }: { id: string }): VNode {
  const path = `${WEBHOOKS}/${id}`;
  const query = useResource<Webhook>(path);
  const form = (
    <EditDialog<Webhook> title="Edit the webhook" path={path} changes={changes}>
      {(webhook) => <Fields webhook={webhook} />}
    </EditDialog>
  );
  const actions = query.data && (
    <>
      <Confirm
        verb="Delete"
        what="this webhook"
        effect="Its secret and its deliveries go with it, and what has not arrived yet is never sent."
        act={() => remove(path).then(() => go("webhooks"))}
      />
      <button onClick={() => openDialog(form)}>Edit</button>
    </>
  );
  return (
    <Page title={query.data?.description ?? "Webhook"} actions={actions}>
      <Loaded query={query}>
        {({ url, events, created_at }) => (
          <>
            <Facts
              facts={[
                ["Address", <code>{url}</code>],
                ["Events", events.length === Object.keys(EVENTS).length ? "All" : events.join(", ")],
                ["Created", <Time at={created_at} />],
              ]}
            />
            <Deliveries
              path={path}
              statuses={STATUSES}
              columns={DELIVERY_COLUMNS}
              idOf={({ event }) => event.id}
              empty="Nothing has been sent yet."
            />
          </>
        )}
      </Loaded>
    </Page>
  );
}
