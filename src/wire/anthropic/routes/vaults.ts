import { ADMIN, BROWSE } from "../../../features/keys/access.ts";
import { DeletedVault, Vault, VaultCreate, VaultPage, VaultUpdate } from "../../../features/vaults/schemas.ts";
import { archiveVault, createVault, deleteVault, getVault, updateVault } from "../../../features/vaults/vaults.ts";
import { listResources } from "../../../store/resources.ts";
import { LIST_PARAMS, listFilter } from "../../http/list-query.ts";
import { Routes, strictQuery } from "../../http/router.ts";

export const vaultRoutes = new Routes("Vaults");

vaultRoutes.add(
  "POST /v1/vaults",
  "Create a vault",
  { id: "createVault", scopes: ADMIN, body: VaultCreate, answer: Vault },
  ({ store, identity, body }) => createVault(store, body, identity),
);

vaultRoutes.add(
  "GET /v1/vaults",
  "List vaults, newest first",
  { id: "listVaults", scopes: BROWSE, query: strictQuery(LIST_PARAMS), answer: VaultPage },
  ({ store, query }) => listResources(store, "vault", listFilter(query)),
);

vaultRoutes.add(
  "GET /v1/vaults/{id}",
  "Get a vault",
  { id: "getVault", scopes: BROWSE, answer: Vault },
  ({ store, params }) => getVault(store, params.id),
);

vaultRoutes.add(
  "POST /v1/vaults/{id}",
  "Update a vault",
  { id: "updateVault", scopes: ADMIN, body: VaultUpdate, answer: Vault },
  ({ store, identity, params: { id }, body }) => updateVault(store, id, body, identity),
);

vaultRoutes.add(
  "POST /v1/vaults/{id}/archive",
  "Archive a vault and its credentials, which erases their secrets",
  { id: "archiveVault", scopes: ADMIN, answer: Vault },
  ({ store, identity, params }) => archiveVault(store, params.id, identity),
);

vaultRoutes.add(
  "DELETE /v1/vaults/{id}",
  "Delete a vault and its credentials",
  { id: "deleteVault", scopes: ADMIN, answer: DeletedVault },
  async ({ store, params: { id } }) => {
    await deleteVault(store, id);
    return { type: "vault_deleted", id, vault_id: id };
  },
);
