import type { VNode } from "preact";
import { counted } from "../../src/client/text.ts";
import type { Namespace, Provider } from "../../src/features/namespaces/schemas.ts";
import { caller } from "../client/access.ts";
import { post, remove } from "../client/api.ts";
import { useList } from "../client/query.ts";
import { chooseNamespace } from "../client/sign-in.ts";
import { Badge } from "../ui/badge.tsx";
import { CapField, SpendLimitFields, spendLimitFrom } from "../ui/caps.tsx";
import { FormDialog, openDialog } from "../ui/dialog.tsx";
import { EditDialog } from "../ui/edit.tsx";
import { Input } from "../ui/field.tsx";
import { metadataFrom, MetadataRows } from "../ui/fields.tsx";
import { Page } from "../ui/page.tsx";
import { buttonsColumn, type Column, Named, Table } from "../ui/table.tsx";
import type { Values } from "../ui/values.ts";
import { showCap } from "./spending.tsx";

const PATH = "/v1/belay/namespaces";

const PROVIDERS: Record<Provider, string> = {
  anthropic: "Anthropic",
  openai: "OpenAI",
  google: "Google",
  compat: "Compatible server",
};

/** A stored key is never shown, so an empty field keeps it, and only its checkbox removes it. */
function providerKeysFrom({ text, all }: Values): object | undefined {
  const keys = Object.keys(PROVIDERS).flatMap((provider) => {
    const key = text(`provider_keys.${provider}`) ?? (all("removed_keys").includes(provider) ? null : undefined);
    return key === undefined ? [] : [[provider, key] as const];
  });
  return keys.length === 0 ? undefined : Object.fromEntries(keys);
}

function paramsFrom(values: Values, item?: Namespace): object {
  const { patch, text, number } = values;
  return {
    ...patch({
      name: text,
      spend_limit: () => spendLimitFrom(values),
      max_sandboxes: number,
      requests_per_minute: number,
      metadata: () => metadataFrom(values, item),
    }),
    provider_keys: providerKeysFrom(values),
  };
}

function ProviderKeyField(props: { provider: string; label: string; isStored: boolean }): VNode {
  const { provider, label, isStored } = props;
  return (
    <div>
      <Input
        label={`${label} key`}
        name={`provider_keys.${provider}`}
        type="password"
        placeholder={isStored ? "Stored. Type to replace it" : "Uses the server's"}
      />
      {isStored && (
        <fieldset>
          <label>
            <input type="checkbox" name="removed_keys" value={provider} aria-label={`Remove the ${label} key`} />
            Remove it, and use the server's
          </label>
        </fieldset>
      )}
    </div>
  );
}

function Fields({ item }: { item?: Namespace }): VNode {
  return (
    <>
      <Input label="Name" name="name" required initial={item?.name} />
      <SpendLimitFields initial={item?.spend_limit} />
      {item?.id === "default" ? (
        <p class="muted">Its other caps and its provider keys are the server's settings.</p>
      ) : (
        <>
          <div class="pair">
            <CapField
              label="Sandboxes at once"
              name="max_sandboxes"
              value={item?.max_sandboxes}
              hint="If empty, half of the server's cap."
            />
            <CapField
              label="Requests a minute"
              name="requests_per_minute"
              value={item?.requests_per_minute}
              hint="For all its keys together."
            />
          </div>
          <div class="pair">
            {Object.entries(PROVIDERS).map(([provider, label]) => (
              <ProviderKeyField
                key={provider}
                provider={provider}
                label={label}
                isStored={item?.providers.includes(provider as Provider) ?? false}
              />
            ))}
          </div>
        </>
      )}
      <MetadataRows of={item} />
    </>
  );
}

function NewNamespace(): VNode {
  return (
    <FormDialog title="New namespace" verb="Create" submit={(values) => post(PATH, paramsFrom(values))}>
      <Fields />
    </FormDialog>
  );
}

function EditNamespace({ id, name }: Namespace): VNode {
  return (
    <EditDialog<Namespace> title={`Edit ${name}`} path={`${PATH}/${id}`} changes={paramsFrom}>
      {(item) => <Fields item={item} />}
    </EditDialog>
  );
}

function DeleteNamespace({ id, name }: Namespace): VNode {
  const submit = async ({ text }: Values): Promise<void> => {
    if (text("confirmation") !== name.trim()) throw new Error("That is not its name, so nothing was deleted.");
    await remove(`${PATH}/${id}`);
    if (caller.value?.namespace_id === id) chooseNamespace("default", "namespaces");
  };
  return (
    <FormDialog title={`Delete ${name}?`} verb="Delete" isDestructive submit={submit}>
      <p>
        The keys, schedules and webhooks of <code>{id}</code> end at once. Its sessions are stopped, and all that it
        stored is erased: agents, credentials, files, memories and usage. This cannot be undone.
      </p>
      <Input label="Type its name to confirm" name="confirmation" required />
    </FormDialog>
  );
}

function showCaps({ spend_limit, max_sandboxes, requests_per_minute }: Namespace): string {
  const caps = [
    spend_limit && showCap(spend_limit),
    max_sandboxes && `${max_sandboxes} ${max_sandboxes === 1 ? "sandbox" : "sandboxes"}`,
    requests_per_minute && `${counted(requests_per_minute, "request")} a minute`,
  ];
  return caps.filter(Boolean).join(" · ") || "No caps";
}

function Buttons(item: Namespace): VNode {
  return (
    <>
      {item.id !== "default" && <button onClick={() => openDialog(<DeleteNamespace {...item} />)}>Delete</button>}
      <button onClick={() => openDialog(<EditNamespace {...item} />)}>Edit</button>
      <button onClick={() => chooseNamespace(item.id, "overview")}>Open</button>
    </>
  );
}

const COLUMNS: Column<Namespace>[] = [
  {
    title: "Namespace",
    cell: ({ id, name }) => (
      <Named id={id}>
        {name} {caller.value?.namespace_id === id && <Badge>Current</Badge>}
      </Named>
    ),
  },
  { title: "Caps", cell: showCaps },
  {
    title: "Provider keys",
    kind: "minor",
    cell: ({ providers }) => providers.map((provider) => PROVIDERS[provider]).join(", ") || "The server's",
  },
  buttonsColumn((item) => <Buttons {...item} />),
];

export function NamespacesPage(): VNode {
  return (
    <Page
      title="Namespaces"
      about="Each keeps one team's or customer's work apart from all others."
      create={{ need: "server", label: "New namespace", form: <NewNamespace /> }}
    >
      <Table query={useList<Namespace>(PATH)} columns={COLUMNS} empty={null} />
    </Page>
  );
}
