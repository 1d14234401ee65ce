import { LIMITS } from "../limits.ts";
import { CodedError } from "../protocol/coded-error.ts";
import type { Environment, EnvironmentCreate, EnvironmentSettings } from "../protocol/environments.ts";
import type { EnvironmentUpdate } from "../protocol/environments.ts";
import { patched } from "../protocol/fields.ts";
import type { MetadataPatch } from "../protocol/metadata.ts";
import { patchMetadata } from "../protocol/metadata.ts";

const DEFAULT_SETTINGS: EnvironmentSettings = {
  tier: null,
  instance: "standard-1",
  idle_timeout_s: LIMITS.defaultSandboxIdleMs / 1000,
};

const OFFLINE_CONFIG: Environment["config"] = {
  type: "cloud",
  networking: { type: "limited", allowed_hosts: [], allow_mcp_servers: false, allow_package_managers: false },
  packages: { type: "packages", apt: [], cargo: [], gem: [], go: [], npm: [], pip: [] },
};

/** `networking` is replaced as a whole, so that an update never leaves a host allowed that it did not name. */
function patchConfig(current: Environment["config"], patch: EnvironmentUpdate["config"]): Environment["config"] {
  if (patch !== null && patch?.networking === undefined) return current;
  const asked = patch?.networking;
  if (asked?.type === "unrestricted") return { ...current, networking: asked };
  return {
    ...current,
    networking: {
      type: "limited",
      allowed_hosts: [...new Set(asked?.allowed_hosts)],
      allow_mcp_servers: asked?.allow_mcp_servers ?? false,
      allow_package_managers: asked?.allow_package_managers ?? false,
    },
  };
}

function patchSettings(current: EnvironmentSettings, patch: EnvironmentUpdate["belay"]): EnvironmentSettings {
  if (patch === null) return DEFAULT_SETTINGS;
  return {
    tier: patched(current.tier, patch?.tier, DEFAULT_SETTINGS.tier),
    instance: patched(current.instance, patch?.instance, DEFAULT_SETTINGS.instance),
    idle_timeout_s: patched(current.idle_timeout_s, patch?.idle_timeout_s, DEFAULT_SETTINGS.idle_timeout_s),
  };
}

/** On an environment, and nowhere else, an empty string deletes its key too. */
function emptyAsNull(patch: MetadataPatch): MetadataPatch {
  return Object.fromEntries(Object.entries(patch).map(([key, value]) => [key, value || null]));
}

export function defineEnvironment(id: string, params: EnvironmentCreate, now: string): Environment {
  return {
    type: "environment",
    id,
    name: params.name,
    description: params.description ?? null,
    config: patchConfig(OFFLINE_CONFIG, params.config),
    scope: "organization",
    metadata: params.metadata ?? {},
    belay: patchSettings(DEFAULT_SETTINGS, params.belay),
    created_at: now,
    updated_at: now,
    archived_at: null,
  };
}

export function reviseEnvironment(environment: Environment, params: EnvironmentUpdate, now: string): Environment {
  if (environment.archived_at !== null) {
    const message = `Environment ${environment.id} is archived, so it cannot be updated.`;
    throw new CodedError(400, "environment_archived", message);
  }
  return {
    ...environment,
    name: params.name ?? environment.name,
    description: patched(environment.description, params.description, null),
    config: patchConfig(environment.config, params.config),
    metadata: patchMetadata(environment.metadata, params.metadata && emptyAsNull(params.metadata)),
    belay: patchSettings(environment.belay, params.belay),
    updated_at: now,
  };
}
