import { showAge, showUsd } from "../../src/client/text.ts";
import type { ApiKey, NewApiKey } from "../../src/features/keys/schemas.ts";
import type { SpendLimit } from "../../src/features/spending/schemas.ts";
import { route } from "../client/api.ts";
import { BELAY } from "../output/invocation.ts";
import { printList } from "../output/table.ts";
import type { Context } from "./context.ts";

const KEYS = "/v1/belay/keys";

interface CreateOptions {
  scopes: ApiKey["scopes"];
  environment?: string;
  spendLimit?: SpendLimit;
}

export async function createKey({ api, terminal }: Context, name: string, options: CreateOptions): Promise<void> {
  const body = { name, scopes: options.scopes, environment_id: options.environment, spend_limit: options.spendLimit };
  const key = await api.post<NewApiKey>(KEYS, body);
  if (key.secret === null) {
    await api.post(route`/v1/belay/keys/${key.id}/revoke`, {});
    throw new Error(`The answer that held the secret of ${key.id} was lost, so that key is revoked. Make another.`);
  }
  terminal.note(`Made ${key.id}, with ${key.scopes.join(", ")}. Its secret is shown only this once.`);
  terminal.line(key.secret);
  terminal.value(key);
}

export async function listKeys({ api, terminal }: Context): Promise<void> {
  await printList(terminal, api.list<ApiKey>(KEYS), {
    cells: {
      KEY: (key) => key.id,
      STATUS: (key) => (key.revoked_at ? "revoked" : "active"),
      AGE: (key) => showAge(key.created_at),
      SCOPES: (key) => key.scopes.join(),
      NAME: (key) => key.name,
    },
    empty: `No keys yet. Make one with: ${BELAY} keys create NAME --scopes run`,
  });
}

export async function revokeKey({ api, terminal }: Context, id: string, { stop }: { stop?: true }): Promise<void> {
  const key = await api.post<ApiKey>(route`/v1/belay/keys/${id}/revoke`, { stop_sessions: stop });
  terminal.value(key);
  terminal.line(`Revoked ${key.id} (${key.name}).`);
}

export async function limitKey({ api, terminal }: Context, id: string, cap: SpendLimit | "none"): Promise<void> {
  const key = await api.post<ApiKey>(route`/v1/belay/keys/${id}`, { spend_limit: cap === "none" ? null : cap });
  terminal.value(key);
  const amount = cap === "none" ? "any amount" : `${showUsd(cap.usd)} a ${cap.period}`;
  terminal.line(`${key.id} (${key.name}) may spend ${amount}.`);
}
