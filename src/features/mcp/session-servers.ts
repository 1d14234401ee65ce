import { isSameEndpoint, type ToolServer } from "../../core/agent.ts";
import { messageOf } from "../../core/errors.ts";
import type { Lease } from "../../core/media/quota.ts";
import { LIMITS } from "../../limits.ts";
import type { FeatureStep } from "../../runtime/parts.ts";
import { withRoomFor } from "../../sandbox/egress/large-answers.ts";
import { untilAborted } from "../../util/deadline.ts";
import { parseSecrets } from "../vaults/mcp-definition.ts";
import { secretsOf } from "../vaults/session-secrets.ts";
import type { McpCredential } from "../vaults/token-store.ts";
import { Bearer } from "./bearer.ts";
import type { Connection } from "./connection.ts";
import { Connector, storedServerSession } from "./connector.ts";
import { Exchange } from "./exchange.ts";
import type { Admit, Send } from "./http.ts";

export interface Failure {
  reason: string;
  isUnauthorized: boolean;
  mayHaveRun: boolean;
}

export type Outcome<T> = { value: T } | { failure: Failure };

/** Uses one server with the credentials as they were read. It never throws. */
type UseServer = <T>(
  server: ToolServer,
  ms: number,
  work: (connection: Connection) => Promise<T>,
) => Promise<Outcome<T>>;

/**
 * Reads the vaults once. If that fails, every use fails, since a server might run a call without its credential as
 * another user.
 */
export async function openServers(step: FeatureStep, lease?: Lease): Promise<UseServer> {
  try {
    const credentials = await untilAborted(step.signal, () => readCredentials(step));
    return async (server, ms, work) => {
      const credential = credentials.find(({ auth }) => isSameEndpoint(auth.mcp_server_url, server.url));
      const exchange = exchangeWith(step, server, credential, lease);
      const connector = new Connector(
        storedServerSession(step.platform.database, JSON.stringify([step.thread, server.name, server.url])),
      );
      try {
        return { value: await connector.use(exchange, { what: "It", ms, signal: step.signal }, work) };
      } catch (error) {
        const { isUnauthorized, mayHaveRun } = exchange;
        return { failure: { reason: exchange.explain(error), isUnauthorized, mayHaveRun } };
      }
    };
  } catch (error) {
    const reason = `The session's vaults could not be read. ${messageOf(error)}`;
    return async () => ({ failure: { reason, isUnauthorized: false, mayHaveRun: false } });
  }
}

async function readCredentials({ log, platform }: FeatureStep): Promise<McpCredential[]> {
  const { vaultIds } = log.state.config;
  if (vaultIds.length === 0) return [];
  const credentials = await secretsOf(platform).read(vaultIds);
  // Store each secret for redaction before it is sent anywhere.
  secretsOf(platform).learn(credentials);
  return credentials.flatMap(({ id, vaultId, auth, secret }) =>
    auth.type === "environment_variable" ? [] : { id, vaultId, auth, secrets: parseSecrets(secret) },
  );
}

function exchangeWith(
  step: FeatureStep,
  { name, url }: ToolServer,
  credential: McpCredential | undefined,
  lease?: Lease,
): Exchange {
  const { clock, ledger, platform } = step;
  const secrets = secretsOf(platform);
  const record = { server: name, credentials: credential ? [credential.id] : [] };
  const sendInTurn = lease ? withRoomFor(LIMITS.mcpAnswerBytes, lease, step.send) : step.send;
  const send: Send = (to, init, options) => sendInTurn(new Request(to, init), { ...record, ...options });
  const admit: Admit = (request) => ledger.admitOwn({ ...request, ...record });
  const learn = secrets.learnRefreshed.bind(secrets);
  const bearer = credential ? new Bearer(credential, { clock, refresh: platform.refreshTokens, admit, learn }) : null;
  return new Exchange({ url, send, bearer, redactor: () => secrets.redactor });
}
