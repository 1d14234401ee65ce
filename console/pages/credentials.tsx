import type { VNode } from "preact";
import type { Credential, Vault } from "../../src/features/vaults/schemas.ts";
import { remove } from "../client/api.ts";
import { useList } from "../client/query.ts";
import { EditCredential, nameOf, NewCredential, pathOf } from "../forms/credential.tsx";
import { EditVault, NewVault } from "../forms/vault.tsx";
import { Can } from "../ui/action.tsx";
import { Dependents } from "../ui/dependents.tsx";
import { Confirm, openDialog } from "../ui/dialog.tsx";
import { Page } from "../ui/page.tsx";
import { Empty } from "../ui/states.tsx";
import { buttonsColumn, type Column, Listed, Named, Table } from "../ui/table.tsx";
import { Time } from "../ui/time.tsx";

function targetOf({ auth }: Credential): string {
  if (!("networking" in auth)) return auth.mcp_server_url;
  return auth.networking.type === "limited" ? auth.networking.allowed_hosts.join(", ") : "Every allowed host";
}

const COLUMNS: Column<Credential>[] = [
  { title: "Credential", cell: (item) => <Named id={item.id}>{nameOf(item)}</Named> },
  { title: "Sent to", cell: targetOf },
  { title: "Updated", kind: "minor", cell: (item) => <Time at={item.updated_at} /> },
  buttonsColumn((item) => (
    <Can need="admin">
      <button onClick={() => openDialog(<EditCredential of={item} />)}>Edit</button>
      <Confirm
        verb="Delete"
        what={nameOf(item)}
        effect="No session can use it any more."
        act={() => remove(pathOf(item))}
      >
        <Dependents of={item.vault_id} effect="These use its vault, and go on without it:" />
      </Confirm>
    </Can>
  )),
];

function VaultSection({ vault }: { vault: Vault }): VNode {
  const query = useList<Credential>(`/v1/vaults/${vault.id}/credentials`);
  return (
    <section class="group">
      <header class="toolbar">
        <h2>
          {vault.display_name} <code class="id">{vault.id}</code>
        </h2>
        <Can need="admin">
          <div class="actions">
            <button onClick={() => openDialog(<NewCredential vault={vault} />)}>Add a credential</button>
            <button onClick={() => openDialog(<EditVault id={vault.id} />)}>Edit the vault</button>
            <Confirm
              verb="Delete"
              what={vault.display_name}
              effect="All of its credentials are deleted with it."
              act={() => remove(`/v1/vaults/${vault.id}`)}
            >
              <Dependents of={vault.id} />
            </Confirm>
          </div>
        </Can>
      </header>
      <Table query={query} columns={COLUMNS} empty="This vault is empty." />
    </section>
  );
}

export function CredentialsPage(): VNode {
  const query = useList<Vault>("/v1/vaults");
  const none = (
    <Empty title="No vaults yet">
      <p>A vault is a set of credentials that you give to a session when it starts.</p>
    </Empty>
  );
  return (
    <Page
      title="Credentials"
      about="Secrets that an agent can use, and that nobody can read."
      create={{ need: "admin", label: "New vault", form: <NewVault /> }}
    >
      <Listed query={query} empty={none}>
        {(vaults) => vaults.map((vault) => <VaultSection key={vault.id} vault={vault} />)}
      </Listed>
    </Page>
  );
}
