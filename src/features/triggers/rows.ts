// A trigger's row in D1, with its sealed secrets.

import { RequestError } from "../../core/errors.ts";
import { timestamp } from "../../core/json.ts";
import { replaceResource } from "../../store/resources.ts";
import type { Statement, Store } from "../../store/store.ts";
import type { Keyring } from "../vaults/keyring.ts";
import type { TriggerState } from "./schemas.ts";
import type { Configured, Source } from "./source.ts";

export interface TriggerSecrets {
  /** Those that the trigger's source was given. */
  given: Record<string, unknown>;
  /** The one that Belay made. */
  signing?: string;
  /** The one before a rotation, while it still works. */
  previous?: { secret: string; until: number };
}

export interface StoredTrigger<Trigger extends TriggerState = TriggerState> {
  namespace: string;
  trigger: Trigger;
  revision: number;
  /** Null once it is archived. */
  sealed: string | null;
  /** The latest stop of all its sessions. What had arrived by then starts nothing. */
  stoppedAt: number;
}

/** The triggers of a namespace are gone from the moment that its deletion begins. */
export async function findTrigger(store: Store, id: string): Promise<StoredTrigger | null> {
  const sql = `SELECT namespace, revision, sealed, stopped_at AS stoppedAt, format, body FROM triggers
    WHERE namespace = $namespace AND id = ? AND namespace NOT IN (SELECT id FROM namespaces WHERE deleted)`;
  const [row] = await store.select<Omit<StoredTrigger, "trigger"> & { body: string }>(sql, id);
  return row ? { ...row, trigger: JSON.parse(row.body) as TriggerState } : null;
}

export async function triggerIds(store: Store): Promise<string[]> {
  const rows = await store.select<{ id: string }>("SELECT id FROM triggers WHERE namespace = $namespace");
  return rows.map(({ id }) => id);
}

/**
 * Keeps what has arrived by `asOf` from starting the work that a stop is ending. An undefined field matches all. Returns
 * the ids of the triggers that match.
 */
export async function stopTriggers(
  store: Store,
  { id, keyId, agentId }: Record<"id" | "keyId" | "agentId", string | undefined>,
  asOf: number,
): Promise<string[]> {
  const sql = `UPDATE triggers SET stopped_at = ?1 WHERE namespace = $namespace AND stopped_at <= ?1
    AND id = coalesce(?2, id) AND key_id = coalesce(?3, key_id) AND (?4 IS NULL OR body ->> '$.agent.id' = ?4)
    RETURNING id`;
  const rows = await store.select<{ id: string }>(sql, asOf, id ?? null, keyId ?? null, agentId ?? null);
  return rows.map((row) => row.id);
}

export function triggerSealContext(id: string): string {
  return `trigger ${id}`;
}

export function putSecrets(keyring: Keyring, id: string, secrets: TriggerSecrets): Statement {
  const sealed = keyring.seal(JSON.stringify(secrets), triggerSealContext(id));
  return ["UPDATE triggers SET sealed = ? WHERE namespace = $namespace AND id = ?", sealed, id];
}

export function eraseSecrets(id: string): Statement {
  return ["UPDATE triggers SET sealed = NULL WHERE namespace = $namespace AND id = ?", id];
}

/** Null if their key is gone. */
export function openSecrets(keyring: Keyring, { trigger, sealed }: StoredTrigger): TriggerSecrets | null {
  const text = sealed && keyring.open(sealed, triggerSealContext(trigger.id));
  return text ? (JSON.parse(text) as TriggerSecrets) : null;
}

type ConfiguredTrigger = Configured<Record<string, unknown>, Record<string, unknown>>;

export function configured(keyring: Keyring, stored: StoredTrigger, now: number): ConfiguredTrigger {
  const secrets = openSecrets(keyring, stored);
  if (!secrets) throw new RequestError("unavailable", "No key in BELAY_VAULT_KEY opens this trigger's secrets.");
  const { given, signing, previous } = secrets;
  const signingSecrets = [signing ?? [], previous && previous.until > now ? previous.secret : []].flat();
  return { triggerId: stored.trigger.id, settings: stored.trigger.source, secrets: given, signingSecrets };
}

export function sourceOf(sources: readonly Source[], { type }: { type: string }): Source {
  const source = sources.find((candidate) => candidate.type === type);
  if (!source) throw new RequestError("unavailable", `This Belay has no source of the type ${type}. Upgrade it.`);
  return source;
}

/** Throws `WriteConflict` if a request has changed the trigger meanwhile. */
export async function pauseItself(store: Store, stored: StoredTrigger, why: string, now: number): Promise<void> {
  const paused: TriggerState = { ...stored.trigger, status: "paused", paused_message: why, updated_at: timestamp(now) };
  await store.transact([replaceResource(paused, stored.revision)]);
}

declare module "../../store/resources.ts" {
  interface Resources {
    trigger: TriggerState;
  }
}
