import { ADMIN, BROWSE } from "../../../features/keys/access.ts";
import { refreshInWorker } from "../../../features/mcp/token-refresher.ts";
import { validateCredential } from "../../../features/mcp/validate.ts";
import * as credentials from "../../../features/vaults/credentials.ts";
import { CredentialValidation } from "../../../features/vaults/mcp-schemas.ts";
import {
  Credential,
  CredentialCreate,
  CredentialPage,
  CredentialUpdate,
  DeletedCredential,
} from "../../../features/vaults/schemas.ts";
import { outsideOf } from "../../../runtime/gateway.ts";
import { LIST_PARAMS, listFilter } from "../../http/list-query.ts";
import { Routes, strictQuery } from "../../http/router.ts";

export const credentialRoutes = new Routes("Credentials");

credentialRoutes.add(
  "POST /v1/vaults/{vault_id}/credentials",
  "Store a secret in a vault",
  { id: "createCredential", scopes: ADMIN, body: CredentialCreate, answer: Credential },
  ({ store, env, identity, params, body }) =>
    credentials.createCredential(credentials.vaultPorts(store, env), params.vault_id, body, identity),
);

credentialRoutes.add(
  "GET /v1/vaults/{vault_id}/credentials",
  "List a vault's credentials, newest first",
  { id: "listCredentials", scopes: BROWSE, query: strictQuery(LIST_PARAMS), answer: CredentialPage },
  ({ store, params: { vault_id }, query }) => credentials.listCredentials(store, vault_id, listFilter(query)),
);

credentialRoutes.add(
  "GET /v1/vaults/{vault_id}/credentials/{id}",
  "Get a credential",
  { id: "getCredential", scopes: BROWSE, answer: Credential },
  ({ store, params }) => credentials.getCredential(store, params),
);

credentialRoutes.add(
  "POST /v1/vaults/{vault_id}/credentials/{id}",
  "Update a credential, from the next request of any session on",
  { id: "updateCredential", scopes: ADMIN, body: CredentialUpdate, answer: Credential },
  ({ store, env, identity, params, body }) =>
    credentials.updateCredential(credentials.vaultPorts(store, env), params, body, identity),
);

credentialRoutes.add(
  "POST /v1/vaults/{vault_id}/credentials/{id}/archive",
  "Archive a credential, which erases its secret",
  { id: "archiveCredential", scopes: ADMIN, answer: Credential },
  ({ store, identity, params }) => credentials.archiveCredential(store, params, identity),
);

credentialRoutes.add(
  "POST /v1/vaults/{vault_id}/credentials/{id}/mcp_oauth_validate",
  "Try a credential on its MCP server, and refresh it if need be",
  {
    id: "validateCredential",
    scopes: ADMIN,
    answer: CredentialValidation,
    says: "What the server and the token endpoint said.",
  },
  ({ store, env, identity, params }) => {
    const ports = { outside: outsideOf(env), refresh: refreshInWorker(store) };
    return validateCredential(credentials.vaultPorts(store, env), ports, params, identity);
  },
);

credentialRoutes.add(
  "DELETE /v1/vaults/{vault_id}/credentials/{id}",
  "Delete a credential",
  { id: "deleteCredential", scopes: ADMIN, answer: DeletedCredential },
  async ({ store, params }) => {
    await credentials.deleteCredential(store, params);
    return { type: "vault_credential_deleted", id: params.id, vault_credential_id: params.id };
  },
);
