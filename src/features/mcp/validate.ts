import { RequestError } from "../../core/errors.ts";
import { Redactor } from "../../core/redactor.ts";
import { LIMITS } from "../../limits.ts";
import type { Outside } from "../../sandbox/egress/route.ts";
import { once } from "../../store/once.ts";
import type { RequestIdentity } from "../../store/receipts.ts";
import { realClock } from "../../util/clock.ts";
import { type CredentialPath, getCredential, type VaultPorts } from "../vaults/credentials.ts";
import { type McpSecrets, redactable } from "../vaults/mcp-definition.ts";
import type { CredentialValidation } from "../vaults/mcp-schemas.ts";
import { type McpCredential, TokenStore } from "../vaults/token-store.ts";
import { Bearer, type BearerPorts, type Renewal } from "./bearer.ts";
import { Connector } from "./connector.ts";
import { Exchange } from "./exchange.ts";
import { type Admit, type Send, sendOutside } from "./http.ts";
import type { Refresh } from "./refresh.ts";

type ProbePorts = Omit<BearerPorts, "learn"> & { send: Send };

/** A token endpoint that is down or busy has said nothing about the credential. */
function isInconclusive(renewal: Renewal | null): boolean {
  const status = renewal?.http_response?.status_code ?? 0;
  return renewal?.status === "connect_error" || status === 429 || status >= 500;
}

/** Lists the server's tools as a session would, so a token that is due is refreshed and stored. */
async function probe(credential: McpCredential, ports: ProbePorts): Promise<CredentialValidation> {
  const known = redactable(credential.secrets);
  const learn = (secrets: McpSecrets): void => void known.push(...redactable(secrets));
  const bearer = new Bearer(credential, { ...ports, learn });
  const url = credential.auth.mcp_server_url;
  const exchange = new Exchange({ url, send: ports.send, bearer, redactor: () => new Redactor(known) });
  const works = await new Connector()
    .use(exchange, { what: "It", ms: LIMITS.mcpListMs }, (connection) => connection.list())
    .then(
      () => true,
      () => false,
    );
  const { renewal } = bearer;
  const failure = exchange.isUnauthorized && !isInconclusive(renewal) ? "invalid" : "unknown";
  return {
    type: "vault_credential_validation",
    credential_id: credential.id,
    vault_id: credential.vaultId,
    validated_at: new Date(ports.clock.now()).toISOString(),
    status: works ? "valid" : failure,
    has_refresh_token: credential.secrets.refreshToken !== undefined,
    mcp_probe: works ? null : { method: exchange.method, http_response: exchange.rejection },
    refresh: renewal && { status: renewal.status, http_response: renewal.http_response },
  };
}

/** It belongs to no session, so only the server's own rules on addresses apply. */
export async function validateCredential(
  { store, keyring }: VaultPorts,
  { outside, refresh }: { outside: Outside; refresh: Refresh },
  path: CredentialPath,
  request: RequestIdentity,
): Promise<CredentialValidation> {
  const admit: Admit = async ({ refusal }) => refusal;
  const send = sendOutside(outside, admit);
  const tokens = new TokenStore(store, () => keyring);
  return once(store, request, async () => {
    const { id, archived_at } = await getCredential(store, path);
    const credential = await tokens.load(id);
    if (credential)
      return { outcome: await probe(credential, { clock: realClock, refresh, admit, send }), statements: [] };
    throw new RequestError(
      "invalid",
      `Credential ${id} is ${archived_at ? "archived" : "not for an MCP server"}, so it cannot be validated.`,
    );
  });
}
