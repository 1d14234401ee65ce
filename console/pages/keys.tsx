import type { VNode } from "preact";
import { showUsd } from "../../src/client/text.ts";
import type { ApiKey, KeyScope } from "../../src/features/keys/schemas.ts";
import type { Namespace } from "../../src/features/namespaces/schemas.ts";
import type { SpendLimit } from "../../src/features/spending/schemas.ts";
import type { UsageRow } from "../../src/features/usage/schemas.ts";
import { LIMITS } from "../../src/limits.ts";
import { caller, can } from "../client/access.ts";
import { get, list, post } from "../client/api.ts";
import { useList, useQuery } from "../client/query.ts";
import { hrefWith } from "../client/route.ts";
import { createKey } from "../forms/key.tsx";
import { Badge } from "../ui/badge.tsx";
import { SpendLimitFields, spendLimitFrom } from "../ui/caps.tsx";
import { Dependents } from "../ui/dependents.tsx";
import { FormDialog, openDialog } from "../ui/dialog.tsx";
import { EditDialog } from "../ui/edit.tsx";
import { Input } from "../ui/field.tsx";
import { Page } from "../ui/page.tsx";
import { Empty, Problem } from "../ui/states.tsx";
import { buttonsColumn, type Column, Named, Table } from "../ui/table.tsx";
import { Time } from "../ui/time.tsx";
import type { Values } from "../ui/values.ts";
import { showCap } from "./spending.tsx";

const KEYS = "/v1/belay/keys";

/** A worker's key is made from its environment. */
const SCOPES: Record<Exclude<KeyScope, "work">, string> = {
  read: "See sessions, agents and files",
  run: "See those, and start and steer sessions",
  approve: "Allow and deny calls",
  admin: "Everything in its namespace",
};

function changes(values: Values): object {
  return values.patch({ name: values.text, spend_limit: () => spendLimitFrom(values) });
}

async function create(values: Values): Promise<void> {
  const scopes = values.all("scopes");
  if (scopes.length === 0) throw new Error("scopes: choose at least one");
  await createKey({ ...changes(values), scopes });
}

function NewKey({ namespace }: { namespace: string | undefined }): VNode {
  return (
    <FormDialog title={namespace ? `New key in ${namespace}` : "New key"} verb="Create" submit={create}>
      <Input label="Name" name="name" required />
      <fieldset>
        <legend>Scopes</legend>
        {Object.entries(SCOPES).map(([scope, meaning]) => (
          <label key={scope}>
            <input type="checkbox" name="scopes" value={scope} defaultChecked={scope === "read"} />
            <code>{scope}</code> <span class="muted">{meaning}</span>
          </label>
        ))}
      </fieldset>
      <SpendLimitFields />
    </FormDialog>
  );
}

function EditKey({ id, name }: ApiKey): VNode {
  return (
    <EditDialog<ApiKey> title={`Edit ${name}`} path={`${KEYS}/${id}`} changes={changes}>
      {(key) => (
        <>
          <Input label="Name" name="name" required initial={key.name} />
          <SpendLimitFields initial={key.spend_limit} />
          <p class="muted">
            A key keeps its scopes, so that a leaked one can never gain more. For others, make a new key.
          </p>
        </>
      )}
    </EditDialog>
  );
}

function RevokeKey({ id, name }: ApiKey): VNode {
  const revoke = ({ checked }: Values): Promise<unknown> =>
    post(`${KEYS}/${id}/revoke`, { stop_sessions: checked("stop_sessions") });
  return (
    <FormDialog title={`Revoke ${name}?`} verb="Revoke" isDestructive submit={revoke}>
      <p>It stops working for good, and so do its tokens. The schedules that run as it are paused.</p>
      <Dependents of={id} effect="These run as it:" />
      {id === caller.value?.key.id && <p class="warn">You are signed in with this key, and will be signed out.</p>}
      <fieldset>
        <label>
          <input type="checkbox" name="stop_sessions" /> Also stop the sessions that it started
        </label>
      </fieldset>
    </FormDialog>
  );
}

/** What each key has spent in the current day and month, by its id. */
type Spending = Record<SpendLimit["period"], Map<string | null | undefined, number>>;

async function loadSpending(): Promise<Spending> {
  const since = async (from: string): Promise<Spending["day"]> => {
    const params = { from, group_by: "key", limit: LIMITS.pageItems };
    const { data } = await list<UsageRow>("/v1/belay/usage", params, Infinity);
    return new Map(data.map((row) => [row.key_id, row.cost_usd]));
  };
  const today = new Date().toISOString().slice(0, 10);
  const [day, month] = await Promise.all([since(today), since(`${today.slice(0, 8)}01`)]);
  return { day, month };
}

function Spent({ apiKey: { id, spend_limit }, spending }: { apiKey: ApiKey; spending: Spending | undefined }): VNode {
  const period = spend_limit?.period ?? "month";
  const spent = spending ? showUsd(spending[period].get(id) ?? 0) : "…";
  const limit = spend_limit ? ` of ${showUsd(spend_limit.usd)}` : "";
  return <>{`${spent}${limit} ${period === "day" ? "today" : "this month"}`}</>;
}

function KeyName({ id, name, revoked_at }: ApiKey): VNode {
  return (
    <Named id={id}>
      {name} {id === caller.value?.key.id && <Badge tone="good">You</Badge>}
      {revoked_at !== null && <Badge>Revoked</Badge>}
    </Named>
  );
}

function KeyButtons(key: ApiKey): VNode {
  return (
    <>
      <a href={hrefWith({ belay_key_id: key.id }, "sessions")}>Sessions</a>
      {key.revoked_at === null && (
        <>
          <button onClick={() => openDialog(<EditKey {...key} />)}>Edit</button>
          <button onClick={() => openDialog(<RevokeKey {...key} />)}>Revoke</button>
        </>
      )}
    </>
  );
}

/** Only `BELAY_API_KEY` may read a namespace. */
async function loadNamespace(): Promise<Namespace | null> {
  return can("server") ? get(`/v1/belay/namespaces/${caller.value?.namespace_id}`) : null;
}

function SharedLimits({ name, spend_limit, requests_per_minute }: Namespace): VNode | null {
  const rate = requests_per_minute && `${requests_per_minute} requests a minute`;
  const limits = [spend_limit && showCap(spend_limit), rate].filter(Boolean);
  if (limits.length === 0) return null;
  return (
    <p class="notice">
      <span>
        All the keys in the namespace {name} together are limited to {limits.join(" and ")}.
      </span>
    </p>
  );
}

export function KeysPage(): VNode {
  const spending = useQuery("spending", loadSpending);
  const namespace = useQuery("namespace", loadNamespace).data;
  const columns: Column<ApiKey>[] = [
    { title: "Key", cell: (key) => <KeyName {...key} /> },
    {
      title: "Scopes",
      cell: ({ scopes, environment_id }) => scopes.join(", ") + (environment_id ? ` in ${environment_id}` : ""),
    },
    { title: "Spent", cell: (key) => <Spent apiKey={key} spending={spending.data} /> },
    { title: "Created", kind: "minor", cell: (key) => <Time at={key.created_at} /> },
    buttonsColumn((key) => <KeyButtons {...key} />),
  ];
  const named = namespace?.id === "default" ? undefined : namespace?.name;
  const none = (
    <Empty title="No named keys yet">
      <p>Give each person and program a key of its own. A phone that only approves needs only that scope.</p>
    </Empty>
  );
  return (
    <Page
      title="Keys"
      about={`Who may work ${named ? `in ${named}` : "here"}, besides the server's own key.`}
      create={{ need: "admin", label: "New key", form: <NewKey namespace={named} /> }}
    >
      {namespace && <SharedLimits {...namespace} />}
      <Problem text={spending.problem && `Spending could not be read. ${spending.problem}`} retry={spending.reload} />
      <Table query={useList<ApiKey>(KEYS)} columns={columns} empty={none} />
    </Page>
  );
}
