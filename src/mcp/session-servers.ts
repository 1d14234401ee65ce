import type { RequestLedger } from "../core/commands/request-ledger.ts";
import type { StepContext } from "../core/loop/steps.ts";
import type { Lease } from "../core/media-quota.ts";
import { messageOf } from "../core/ports/faults.ts";
import type { HarnessFetch } from "../egress/harness-fetch.ts";
import { withRoomFor } from "../egress/large-answers.ts";
import { LIMITS } from "../limits.ts";
import { isSameEndpoint, type McpServer } from "../protocol/mcp.ts";
import type { Database } from "../storage/database.ts";
import { untilAborted } from "../util/deadline.ts";
import { parseSecrets } from "../vaults/mcp-definition.ts";
import type { SessionSecrets } from "../vaults/session-secrets.ts";
import type { McpCredential } from "../vaults/token-store.ts";
import { Bearer } from "./bearer.ts";
import type { Connection } from "./connection.ts";
import { Exchange } from "./exchange.ts";
import type { Send } from "./http.ts";
import { Line } from "./line.ts";
import type { Admit, Refresh } from "./refresh.ts";
import { storedTicket } from "./tickets.ts";

export interface SessionPorts {
  database: Database;
  secrets: SessionSecrets;
  send: HarnessFetch;
  ledger: Pick<RequestLedger, "admitOwn">;
}

export interface Failure {
  reason: string;
  isUnauthorized: boolean;
  mayHaveRun: boolean;
}

export type Outcome<T> = { value: T } | { failure: Failure };

/** Uses one server with the credentials as they were read. It never throws. */
export type UseServer = <T>(
  server: McpServer,
  ms: number,
  work: (connection: Connection) => Promise<T>,
) => Promise<Outcome<T>>;

/** Joins a session's vaults and network to its MCP servers. */
export class SessionServers {
  readonly #refresh: Refresh;
  readonly #ports: () => SessionPorts;

  constructor(refresh: Refresh, ports: () => SessionPorts) {
    this.#refresh = refresh;
    this.#ports = ports;
  }

  /** Reads the vaults once. If it cannot, every use fails: a server might take a call with no credential as another's. */
  async open(step: StepContext, lease?: Lease): Promise<UseServer> {
    try {
      const credentials = await untilAborted(step.signal, () => this.#readCredentials(step));
      return (server, ms, work) => {
        const credential = credentials.find(({ auth }) => isSameEndpoint(auth.mcp_server_url, server.url));
        return this.#use(step, server, this.#exchange(step, server, credential, lease), ms, work);
      };
    } catch (error) {
      const reason = `The session's vaults could not be read. ${messageOf(error)}`;
      return async () => ({ failure: { reason, isUnauthorized: false, mayHaveRun: false } });
    }
  }

  async #readCredentials({ log }: StepContext): Promise<McpCredential[]> {
    const { secrets } = this.#ports();
    const { vaultIds } = log.state.config;
    if (vaultIds.length === 0) return [];
    const credentials = await secrets.read(vaultIds);
    // So a secret is known, durably, before it leaves.
    secrets.learn(credentials);
    return credentials.flatMap(({ id, vaultId, auth, secret }) =>
      auth.type === "environment_variable" ? [] : { id, vaultId, auth, secrets: parseSecrets(secret) },
    );
  }

  #exchange(
    { clock }: StepContext,
    { name, url }: McpServer,
    credential: McpCredential | undefined,
    lease?: Lease,
  ): Exchange {
    const ports = this.#ports();
    const credentials = credential ? [credential.id] : [];
    const record = { mcpServer: name, credentials };
    const sendInTurn = lease ? withRoomFor(LIMITS.mcpAnswerBytes, lease, ports.send) : ports.send;
    const send: Send = (to, init, options) => sendInTurn(new Request(to, init), { ...record, ...options });
    const admit: Admit = (request) => ports.ledger.admitOwn({ ...request, credentials, mcp_server: name });
    const learn = ports.secrets.learnRefreshed.bind(ports.secrets);
    const bearer = credential ? new Bearer(credential, { clock, refresh: this.#refresh, admit, learn }) : null;
    return new Exchange({ url, send, bearer, redactor: () => ports.secrets.redactor });
  }

  async #use<T>(
    { thread, signal }: StepContext,
    { name, url }: McpServer,
    exchange: Exchange,
    ms: number,
    work: (connection: Connection) => Promise<T>,
  ): Promise<Outcome<T>> {
    const line = new Line(storedTicket(this.#ports().database, JSON.stringify([thread, name, url])));
    try {
      return { value: await line.use(exchange, { what: "It", ms, signal }, work) };
    } catch (error) {
      const { isUnauthorized, mayHaveRun } = exchange;
      return { failure: { reason: exchange.explain(error), isUnauthorized, mayHaveRun } };
    }
  }
}
