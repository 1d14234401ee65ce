import type { Credential as CredentialView, CredentialDeleted } from "openai/resources/beta/agents/vaults/credentials";
import type { Vault as VaultView, VaultDeleted } from "openai/resources/beta/agents/vaults/vaults";
import { z } from "zod";
import { ADMIN, BROWSE } from "../../../features/keys/access.ts";
import * as credentials from "../../../features/vaults/credentials.ts";
import { type Credential, CredentialCreate, CredentialUpdate, type Vault } from "../../../features/vaults/schemas.ts";
import { createVault, deleteVault, getVault, updateVault } from "../../../features/vaults/vaults.ts";
import { Metadata, Name, orNull, patched } from "../../../store/fields.ts";
import type { Statement } from "../../../store/store.ts";
import { replacing } from "../../catalog.ts";
import { metadataIn, withMetadataParams } from "../../http/list-query.ts";
import { arrayParam } from "../../http/router.ts";
import { seconds } from "../ids.ts";
import { PageQuery, storedPage } from "../paging.ts";
import { openAiGroup } from "./route.ts";

export const vaults = openAiGroup();

const UNNAMED = "Unnamed vault";
const CREDENTIALS = "/vaults/{vault_id}/credentials";

const VaultParams = z.strictObject({ name: Name.nullish(), metadata: orNull(Metadata).optional() });

const Statuses = arrayParam(z.enum(["active", "archived"]));
const ListQuery = withMetadataParams(PageQuery.extend({ status: Statuses, "status[]": Statuses }));

function conditionsOf(query: z.output<typeof ListQuery>): Statement[] {
  const archived = (query["status[]"] ?? query.status ?? ["active"]).map((status) => Number(status === "archived"));
  const hasPair = "(?, ?) IN (SELECT key, value FROM json_each(body, '$.metadata'))";
  return [
    ["archived IN (SELECT value FROM json_each(?))", JSON.stringify(archived)],
    ...Object.entries(metadataIn(query)).map((pair): Statement => [hasPair, ...pair]),
  ];
}

function vaultView({ id, display_name, metadata, created_at }: Vault): VaultView {
  const name = display_name === UNNAMED ? null : display_name;
  return { object: "vault", id, name, metadata, created_at: seconds(created_at) };
}

function credentialView({ id, vault_id, display_name, auth, metadata, ...times }: Credential): CredentialView {
  const shown = { object: "vault.credential", id, vault_id, name: display_name ?? "", auth, metadata } as const;
  return { ...shown, created_at: seconds(times.created_at), updated_at: seconds(times.updated_at) };
}

vaults.add(
  "POST /vaults",
  "Create a vault",
  { id: "openAiCreateVault", scopes: ADMIN, body: VaultParams },
  async ({ store, identity, body: { name, metadata } }) =>
    vaultView(await createVault(store, { display_name: name ?? UNNAMED, metadata }, identity)),
);

vaults.add(
  "GET /vaults",
  "List vaults",
  { id: "openAiListVaults", scopes: BROWSE, query: ListQuery },
  async ({ store, query }) =>
    storedPage(store, { table: "vaults", conditions: conditionsOf(query), decode: vaultView }, query),
);

vaults.add("GET /vaults/{id}", "Get a vault", { id: "openAiGetVault", scopes: BROWSE }, async ({ store, params }) =>
  vaultView(await getVault(store, params.id)),
);

vaults.add(
  "POST /vaults/{id}",
  "Update a vault",
  { id: "openAiUpdateVault", scopes: ADMIN, body: VaultParams },
  async ({ store, identity, params, body }) => {
    const { display_name, metadata, updated_at } = await getVault(store, params.id);
    const changes = {
      display_name: patched(display_name, body.name, UNNAMED),
      metadata: replacing(metadata, body.metadata),
    };
    return vaultView(await updateVault(store, params.id, { ...changes, belay_updated_at: updated_at }, identity));
  },
);

vaults.add(
  "DELETE /vaults/{id}",
  "Delete a vault and its credentials",
  { id: "openAiDeleteVault", scopes: ADMIN },
  async ({ store, params: { id } }): Promise<VaultDeleted> => {
    await deleteVault(store, id);
    return { object: "vault.deleted", id, deleted: true };
  },
);

vaults.add(
  `POST ${CREDENTIALS}`,
  "Store a secret in a vault",
  {
    id: "openAiCreateCredential",
    scopes: ADMIN,
    body: z.strictObject({ name: Name, auth: CredentialCreate.shape.auth, metadata: Metadata.optional() }),
  },
  async ({ store, env, identity, params, body: { name, ...body } }) => {
    const [ports, fields] = [credentials.vaultPorts(store, env), { ...body, display_name: name }];
    return credentialView(await credentials.createCredential(ports, params.vault_id, fields, identity));
  },
);

vaults.add(
  `GET ${CREDENTIALS}`,
  "List credentials",
  { id: "openAiListCredentials", scopes: BROWSE, query: ListQuery },
  async ({ store, params, query }) => {
    const { id } = await getVault(store, params.vault_id);
    const conditions: Statement[] = [["vault_id = ?", id], ...conditionsOf(query)];
    return storedPage(store, { table: "credentials", conditions, decode: credentialView }, query);
  },
);

vaults.add(
  `GET ${CREDENTIALS}/{id}`,
  "Get a credential",
  { id: "openAiGetCredential", scopes: BROWSE },
  async ({ store, params }) => credentialView(await credentials.getCredential(store, params)),
);

vaults.add(
  `POST ${CREDENTIALS}/{id}`,
  "Update a credential",
  {
    id: "openAiUpdateCredential",
    scopes: ADMIN,
    body: z.strictObject({ auth: CredentialUpdate.shape.auth, metadata: Metadata.optional() }),
  },
  async ({ store, env, identity, params, body }) => {
    const { metadata } = await credentials.getCredential(store, params);
    const changes = { auth: body.auth, metadata: replacing(metadata, body.metadata) };
    const ports = credentials.vaultPorts(store, env);
    return credentialView(await credentials.updateCredential(ports, params, changes, identity));
  },
);

vaults.add(
  `DELETE ${CREDENTIALS}/{id}`,
  "Delete a credential",
  { id: "openAiDeleteCredential", scopes: ADMIN },
  async ({ store, params }): Promise<CredentialDeleted> => {
    await credentials.deleteCredential(store, params);
    return { object: "vault.credential.deleted", id: params.id, deleted: true };
  },
);
