import { RequestError } from "../../../core/errors.ts";
import { newId } from "../../../core/ids.ts";
import { jsonBytes, timestamp } from "../../../core/json.ts";
import type { Env } from "../../../env.ts";
import { libraryOf } from "../../../features/files/library.ts";
import { requireApps } from "../../../features/repositories/app-tokens.ts";
import { liveKey } from "../../../features/runs/key.ts";
import { insertWithin } from "../../../features/runs/limit.ts";
import { commitAndReview } from "../../../features/runs/object.ts";
import { PermanentRunError } from "../../../features/schedules/schemas.ts";
import { oneLine } from "../../../features/triggers/inbox.ts";
import { TRIGGER_METHODS } from "../../../features/triggers/index.ts";
import type { StartRefusal, TriggerPorts } from "../../../features/triggers/ports.ts";
import {
  eraseSecrets,
  findTrigger,
  openSecrets,
  putSecrets,
  sourceOf,
  type StoredTrigger,
  type TriggerSecrets,
} from "../../../features/triggers/rows.ts";
import type { SessionExtras, Source } from "../../../features/triggers/source.ts";
import { SOURCES } from "../../../features/triggers/sources/index.ts";
import type { SourceFields } from "../../../features/triggers/sources/schemas.ts";
import { newSigningSecret } from "../../../features/webhooks/endpoints.ts";
import { LIMITS } from "../../../limits.ts";
import { sessionClient } from "../../../runtime/rpc.ts";
import { patched, refuseIfStale } from "../../../store/fields.ts";
import { type Change, once } from "../../../store/once.ts";
import type { RequestIdentity } from "../../../store/receipts.ts";
import { notFound, replaceResource } from "../../../store/resources.ts";
import type { Store } from "../../../store/store.ts";
import { planFile } from "../../planning/resources.ts";
import { patchSettings } from "../schemas/run-settings.ts";
import type { NewTrigger, SecretRotation, Trigger, TriggerCreate, TriggerUpdate } from "../schemas/triggers.ts";
import { type SessionApi, sessionObject } from "../session.ts";
import { withoutToken } from "./deployment-definition.ts";
import { pinAgent, planPorts, type PlanPorts, planRun, type Run, startRun } from "./plan-run.ts";
import { replaceTokens, withKeptTokens } from "./run-tokens.ts";

export function triggerPorts(store: Store, env: Env): TriggerPorts {
  const ports = planPorts(store, env);
  return {
    store,
    keyring: ports.keyring,
    sources: SOURCES,
    files: libraryOf(store, env),
    startSession: (trigger, id, extras) => startThread(ports, trigger as Trigger, sessionObject(env, id), extras),
    planFile: (file) => planFile(ports.sources, { type: "file", ...file }, ""),
    session: (id) => sessionClient(env, id, TRIGGER_METHODS),
  };
}

function runOf(trigger: Trigger, { title = trigger.name, metadata, rules }: SessionExtras = {}): Run {
  const belay = rules ? { ...trigger.belay, rules: [...(trigger.belay.rules ?? []), ...rules] } : trigger.belay;
  return { ...trigger, keyId: trigger.key_id, title: oneLine(title), initialEvents: [], metadata, belay };
}

export async function startThread(
  ports: PlanPorts,
  trigger: Trigger,
  session: Pick<SessionApi, "create">,
  extras: SessionExtras,
): Promise<StartRefusal | null> {
  const error = await startRun(ports, runOf(trigger, extras), session, extras.repositories);
  return error && { message: error.message, isLasting: PermanentRunError.safeParse(error.type).success };
}

export async function loadTrigger(store: Store, id: string): Promise<StoredTrigger<Trigger>> {
  const stored = await findTrigger(store, id);
  if (!stored) throw notFound("trigger", id);
  return stored as StoredTrigger<Trigger>;
}

function split(source: Source, fields: SourceFields): { settings: SourceFields; given: TriggerSecrets["given"] } {
  const where = (isSecret: boolean): Record<string, unknown> =>
    Object.fromEntries(Object.entries(fields).filter(([name]) => Object.hasOwn(source.secrets, name) === isSecret));
  return { settings: where(false) as SourceFields, given: where(true) };
}

function revise(current: Trigger, params: TriggerUpdate): Trigger {
  const revised: Trigger = {
    ...current,
    name: params.name ?? current.name,
    instructions: params.instructions ?? current.instructions,
    outcome: patched(current.outcome, params.outcome, null),
    environment_id: params.environment_id ?? current.environment_id,
    resources: patched(current.resources, params.resources && params.resources.map(withoutToken), []),
    vault_ids: patched(current.vault_ids, params.vault_ids, []),
    budget: patched(current.budget, params.budget, null),
    max_working_sessions: patched(current.max_working_sessions, params.max_working_sessions, LIMITS.workingSessions),
    max_daily_sessions: patched(current.max_daily_sessions, params.max_daily_sessions, LIMITS.dailySessions),
    belay: patchSettings(current.belay, params.belay),
  };
  if (jsonBytes(revised) <= LIMITS.deploymentBytes) return revised;
  throw new RequestError("too_large", `A trigger may have ${LIMITS.deploymentBytes} bytes in all.`);
}

/** What one request may ask of triggers. */
export class TriggerRequests {
  readonly #ports: PlanPorts;
  readonly #request: RequestIdentity;
  readonly #origin: string;
  readonly #sources: readonly Source[];

  /** `origin` is where the request reached this server, and so where a source will. */
  constructor(ports: PlanPorts, request: RequestIdentity, origin: string, sources = SOURCES) {
    this.#ports = ports;
    this.#request = request;
    this.#origin = origin;
    this.#sources = sources;
  }

  /** The secret stays out of the receipt, so a repeat of the request cannot show it. */
  async create(params: TriggerCreate): Promise<NewTrigger> {
    const { store, keyring } = this.#ports;
    const id = newId("trig");
    const source = sourceOf(this.#sources, params.source);
    const { settings, given } = split(source, params.source);
    const signing = source.needsSecret ? newSigningSecret() : undefined;
    const created = await once(store, this.#request, async () => {
      await source.check?.(settings, store);
      const now = timestamp(Date.now());
      const blank: Trigger = {
        type: "trigger",
        id,
        name: params.name,
        url: new URL(`/hooks/${id}`, this.#origin).href,
        source: settings,
        instructions: params.instructions,
        outcome: null,
        agent: await pinAgent(store, params.agent),
        environment_id: params.environment_id,
        resources: [],
        vault_ids: [],
        budget: null,
        max_working_sessions: LIMITS.workingSessions,
        max_daily_sessions: LIMITS.dailySessions,
        belay: {},
        status: "active",
        paused_message: null,
        key_id: this.#request.actor.id,
        created_at: now,
        updated_at: now,
        archived_at: null,
      };
      const trigger = await this.#takeOver(revise(blank, params));
      await requireApps(store, trigger.key_id, params.resources ?? []);
      const statements = [
        ...(await insertWithin(store, trigger, LIMITS.triggers)),
        putSecrets(keyring(), id, { given, ...(signing && { signing }) }),
        ...replaceTokens(this.#ports, id, params.resources ?? []),
      ];
      return { outcome: trigger, statements };
    });
    return { ...created, secret: created.id === id ? (signing ?? null) : null };
  }

  /** Whoever changes more than its name becomes its key, so that no key runs another's instructions. */
  update(id: string, { belay_updated_at, ...params }: TriggerUpdate): Promise<Trigger> {
    return this.#change(id, async (stored) => {
      const { trigger: current } = stored;
      refuseIfStale(current, belay_updated_at);
      if (params.source) await sourceOf(this.#sources, params.source).check?.(params.source, this.#ports.store);
      const agent = params.agent === undefined ? current.agent : await pinAgent(this.#ports.store, params.agent);
      const { outcome: source, statements } = this.#reviseSource(stored, params.source);
      const revised = revise({ ...current, agent, source }, params);
      if (params.resources !== undefined) {
        const resources = await withKeptTokens(this.#ports, current, params.resources ?? []);
        await requireApps(this.#ports.store, this.#request.actor.id, resources);
        statements.push(...replaceTokens(this.#ports, id, resources));
      }
      const isRenaming = Object.keys(params).every((field) => field === "name");
      return { outcome: isRenaming ? revised : await this.#takeOver(revised), statements };
    });
  }

  /** It also overrides a pause that the trigger made itself, and so lets go of the deliveries that wait. */
  pause(id: string): Promise<Trigger> {
    return this.#change(id, async ({ trigger }) => ({
      outcome: { ...trigger, status: "paused", paused_message: null },
      statements: [],
    }));
  }

  unpause(id: string): Promise<Trigger> {
    return this.#change(id, async ({ trigger }) => {
      const active: Trigger = { ...trigger, status: "active", paused_message: null };
      const hasKey = await liveKey(this.#ports.store, trigger.key_id);
      return { outcome: hasKey ? active : await this.#takeOver(active), statements: [] };
    });
  }

  archive(id: string): Promise<Trigger> {
    return commitAndReview(this.#ports, this.#request, id, async () => {
      const { trigger, revision } = await loadTrigger(this.#ports.store, id);
      if (trigger.archived_at !== null) return { outcome: trigger, statements: [] };
      const now = timestamp(Date.now());
      const outcome = { ...trigger, archived_at: now, updated_at: now };
      const erasures = [eraseSecrets(id), ...replaceTokens(this.#ports, id, [])];
      return { outcome, statements: [replaceResource(outcome, revision), ...erasures] };
    });
  }

  async rotateSecret(id: string, { overlap_s }: SecretRotation): Promise<NewTrigger> {
    const { store, keyring } = this.#ports;
    const signing = newSigningSecret();
    const trigger = await this.#change(id, async (stored) => {
      if (!sourceOf(this.#sources, stored.trigger.source).needsSecret) {
        throw new RequestError("invalid", "This trigger's secrets come from its source. Update them in `source`.");
      }
      const old = openSecrets(keyring(), stored);
      const previous = old?.signing && overlap_s && { secret: old.signing, until: Date.now() + overlap_s * 1000 };
      const secrets = { given: old?.given ?? {}, signing, ...(previous && { previous }) };
      return { outcome: stored.trigger, statements: [putSecrets(keyring(), id, secrets)] };
    });
    const isStored = openSecrets(keyring(), await loadTrigger(store, id))?.signing === signing;
    return { ...trigger, secret: isStored ? signing : null };
  }

  #reviseSource(stored: StoredTrigger, fields: SourceFields | undefined): Change<SourceFields> {
    const { id, source } = stored.trigger;
    if (!fields) return { outcome: source, statements: [] };
    if (fields.type !== source.type)
      throw new RequestError("invalid", `source.type: cannot change from ${source.type}`);
    const { settings, given } = split(sourceOf(this.#sources, source), fields);
    if (Object.keys(given).length === 0) return { outcome: settings, statements: [] };
    const keyring = this.#ports.keyring();
    const old = openSecrets(keyring, stored);
    return { outcome: settings, statements: [putSecrets(keyring, id, { ...old, given: { ...old?.given, ...given } })] };
  }

  async #takeOver(trigger: Trigger): Promise<Trigger> {
    const taken = { ...trigger, key_id: this.#request.actor.id };
    await planRun(this.#ports, runOf(taken));
    return taken;
  }

  #change(id: string, plan: (stored: StoredTrigger<Trigger>) => Promise<Change<Trigger>>): Promise<Trigger> {
    return commitAndReview(this.#ports, this.#request, id, async () => {
      const stored = await loadTrigger(this.#ports.store, id);
      if (stored.trigger.archived_at !== null)
        throw new RequestError("conflict", "The trigger is archived, so it can only be read.");
      const { outcome, statements } = await plan(stored);
      const changed = { ...outcome, updated_at: timestamp(Date.now()) };
      return { outcome: changed, statements: [replaceResource(changed, stored.revision), ...statements] };
    });
  }
}
