import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { McpAuth, RefreshSettings } from "../../src/features/vaults/mcp-schemas.ts";
import type { Credential, VariableAuth, Vault } from "../../src/features/vaults/schemas.ts";
import { post } from "../client/api.ts";
import { Dependents } from "../ui/dependents.tsx";
import { FormDialog } from "../ui/dialog.tsx";
import { EditDialog, unlessUpdated } from "../ui/edit.tsx";
import { Check, Choice, Input } from "../ui/field.tsx";
import { metadataFrom, MetadataRows, Section } from "../ui/fields.tsx";
import type { Readers, Values } from "../ui/values.ts";

const KINDS = {
  environment_variable: "A variable in the sandbox",
  static_bearer: "An MCP server's token",
  mcp_oauth: "An MCP server's OAuth tokens",
};
const SECRETS = {
  environment_variable: "auth.secret_value",
  static_bearer: "auth.token",
  mcp_oauth: "auth.access_token",
};
const REACHES = { limited: "Only the hosts below", unrestricted: "Every host that the environment allows" };
const CLIENT_AUTHS = {
  none: "None",
  client_secret_basic: "A secret, in a header",
  client_secret_post: "A secret, in the body",
};

type Kind = keyof typeof KINDS;

export function pathOf({ vault_id, id }: Credential): string {
  return `/v1/vaults/${vault_id}/credentials/${id}`;
}

export function nameOf({ display_name, auth }: Credential): string {
  return display_name ?? ("secret_name" in auth ? auth.secret_name : "MCP token");
}

function Secret({ label, name, isStored }: { label: string; name: string; isStored: boolean }): VNode {
  return (
    <Input
      label={label}
      hint={isStored ? "Empty keeps the one that is stored." : "It is encrypted, and can never be read back."}
      name={name}
      type="password"
      required={!isStored}
    />
  );
}

/** A field that the API fixes for as long as the secret is stored. */
function Fixed(props: {
  label: string;
  name: string;
  hint?: string;
  stored: string | null | undefined;
  required?: boolean;
}): VNode {
  const { label, name, hint, stored, required = true } = props;
  return (
    <Input
      label={label}
      hint={stored === undefined ? hint : "To change it, add another credential."}
      name={name}
      required={required}
      readOnly={stored !== undefined}
      initial={stored}
    />
  );
}

function VariableFields({ auth }: { auth: VariableAuth | undefined }): VNode {
  const [reach, setReach] = useState<string>(auth?.networking.type ?? "limited");
  const hosts = auth?.networking.type === "limited" ? auth.networking.allowed_hosts : [];
  return (
    <>
      <Fixed
        label="Variable"
        name="auth.secret_name"
        hint="Such as GITHUB_TOKEN. In the sandbox, it holds a placeholder."
        stored={auth?.secret_name}
      />
      <Secret label="Secret" name="auth.secret_value" isStored={auth !== undefined} />
      <Choice label="Sent to" name="auth.networking.type" options={REACHES} value={reach} set={setReach} />
      <div hidden={reach !== "limited"}>
        <Input
          label="Hosts"
          hint="Such as github.com, api.github.com"
          name="auth.networking.allowed_hosts"
          required={!auth && reach === "limited"}
          initial={hosts.join(", ")}
        />
      </div>
      <fieldset class="pair" data-param="auth.injection_location">
        <legend>Where in a request it goes</legend>
        <Check
          name="auth.injection_location.header"
          label="Headers"
          initial={auth?.injection_location.header ?? true}
        />
        <Check
          name="auth.injection_location.body"
          label="The body, which a host may publish"
          initial={auth?.injection_location.body}
        />
      </fieldset>
    </>
  );
}

function RefreshFields({ refresh }: { refresh: RefreshSettings | undefined }): VNode {
  const [clientAuth, setClientAuth] = useState<string>(refresh?.token_endpoint_auth.type ?? "none");
  const offered = Object.entries(CLIENT_AUTHS).filter(([type]) => !refresh || type === clientAuth);
  return (
    <>
      <Fixed label="Token endpoint" name="auth.refresh.token_endpoint" stored={refresh?.token_endpoint} />
      <Fixed label="Client id" name="auth.refresh.client_id" stored={refresh?.client_id} />
      <Secret label="Refresh token" name="auth.refresh.refresh_token" isStored={refresh !== undefined} />
      <Choice
        label="Client authentication"
        name="auth.refresh.token_endpoint_auth.type"
        options={offered}
        value={clientAuth}
        set={setClientAuth}
      />
      {clientAuth !== "none" && (
        <Secret
          label="Client secret"
          name="auth.refresh.token_endpoint_auth.client_secret"
          isStored={refresh !== undefined}
        />
      )}
      <Input label="Scope" name="auth.refresh.scope" initial={refresh?.scope} />
      <Fixed label="Resource" name="auth.refresh.resource" stored={refresh?.resource} required={false} />
    </>
  );
}

function McpFields({ kind, auth }: { kind: Kind; auth: McpAuth | undefined }): VNode {
  const oauth = auth?.type === "mcp_oauth" ? auth : undefined;
  const [refreshes, setRefreshes] = useState(oauth?.refresh ? "yes" : "no");
  return (
    <>
      <Fixed label="Server URL" name="auth.mcp_server_url" stored={auth?.mcp_server_url} />
      <Secret label="Secret" name={SECRETS[kind]} isStored={auth !== undefined} />
      {kind === "mcp_oauth" && (
        <>
          <Input
            label="Expires, in UTC"
            name="auth.expires_at"
            type="datetime-local"
            initial={oauth?.expires_at?.slice(0, 16)}
          />
          {!auth && (
            <Choice label="Refresh it" options={{ no: "No", yes: "Yes" }} value={refreshes} set={setRefreshes} />
          )}
          {refreshes === "yes" && <RefreshFields refresh={oauth?.refresh ?? undefined} />}
        </>
      )}
    </>
  );
}

function CredentialFields({ credential }: { credential?: Credential }): VNode {
  const auth = credential?.auth;
  const [kind, setKind] = useState<Kind>(auth?.type ?? "environment_variable");
  return (
    <>
      {credential && <Dependents of={credential.vault_id} effect="These use its vault, and get the change:" />}
      {!auth && <Choice label="Kind" name="auth.type" options={KINDS} value={kind} set={setKind} />}
      {kind === "environment_variable" ? (
        <VariableFields auth={auth?.type === kind ? auth : undefined} />
      ) : (
        <McpFields kind={kind} auth={auth?.type === "environment_variable" ? undefined : auth} />
      )}
      <Section title="Name and metadata">
        <Input label="Name" name="display_name" initial={credential?.display_name} />
        <MetadataRows of={credential} />
      </Section>
    </>
  );
}

function credentialFrom(values: Values, credential?: Credential): object {
  const { patch, text, words, checked, all } = values;
  const type = credential?.auth.type ?? (text("auth.type") as Kind);
  const typed = (name: string): object | undefined =>
    text(`${name}.type`) ? { type: text(`${name}.type`) } : undefined;
  const readers: Readers = {
    [SECRETS[type]]: text,
    "auth.secret_name": text,
    "auth.mcp_server_url": text,
    "auth.expires_at": (name) => text(name) && `${text(name)}:00Z`,
    "auth.refresh.token_endpoint": text,
    "auth.refresh.client_id": text,
    "auth.refresh.refresh_token": text,
    "auth.refresh.resource": text,
    // It is the empty one, and not null, that clears a scope.
    "auth.refresh.scope": (name) => all(name)[0]?.trim(),
    "auth.refresh.token_endpoint_auth": typed,
    "auth.refresh.token_endpoint_auth.client_secret": text,
    ...(type === "environment_variable" && {
      "auth.networking": (name) =>
        text(`${name}.type`) === "limited"
          ? { type: "limited", allowed_hosts: words(`${name}.allowed_hosts`) }
          : typed(name),
      "auth.injection_location.header": checked,
      "auth.injection_location.body": checked,
    }),
  };
  const { auth, ...fields } = patch({
    display_name: text,
    metadata: () => metadataFrom(values, credential),
    ...readers,
  });
  return auth ? { ...fields, auth: { type, ...auth } } : fields;
}

export function NewCredential({ vault }: { vault: Vault }): VNode {
  const create = (values: Values): Promise<unknown> =>
    post(`/v1/vaults/${vault.id}/credentials`, credentialFrom(values));
  return (
    <FormDialog title={`Add a credential to ${vault.display_name}`} verb="Add" submit={create}>
      <CredentialFields />
    </FormDialog>
  );
}

export function EditCredential({ of }: { of: Credential }): VNode {
  return (
    <EditDialog<Credential>
      title={`Edit ${nameOf(of)}`}
      path={pathOf(of)}
      changes={credentialFrom}
      guard={unlessUpdated}
    >
      {(credential) => <CredentialFields credential={credential} />}
    </EditDialog>
  );
}
