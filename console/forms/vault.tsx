import type { VNode } from "preact";
import type { Vault } from "../../src/features/vaults/schemas.ts";
import { post } from "../client/api.ts";
import { FormDialog } from "../ui/dialog.tsx";
import { EditDialog, unlessUpdated } from "../ui/edit.tsx";
import { Input } from "../ui/field.tsx";
import { metadataFrom, MetadataRows } from "../ui/fields.tsx";
import type { Values } from "../ui/values.ts";

function VaultFields({ vault }: { vault?: Vault }): VNode {
  return (
    <>
      <Input label="Name" name="display_name" required initial={vault?.display_name} />
      <MetadataRows of={vault} />
    </>
  );
}

function vaultFrom(values: Values, vault?: Vault): object {
  return values.patch({ display_name: values.text, metadata: () => metadataFrom(values, vault) });
}

export function NewVault(): VNode {
  return (
    <FormDialog title="New vault" verb="Create" submit={(values) => post("/v1/vaults", vaultFrom(values))}>
      <VaultFields />
    </FormDialog>
  );
}

export function EditVault({ id }: { id: string }): VNode {
  return (
    <EditDialog<Vault> title="Edit the vault" path={`/v1/vaults/${id}`} changes={vaultFrom} guard={unlessUpdated}>
      {(vault) => <VaultFields vault={vault} />}
    </EditDialog>
  );
}
