// Every setting of a tenant is a Worker secret, so a deploy from a machine that lacks the files changes none of them.

import { readFile } from "node:fs/promises";
import { vaultKeyProblem } from "../../src/features/vaults/keyring.ts";
import { LIMITS } from "../../src/limits.ts";
import { settingProblems } from "../../src/settings.ts";
import { isForTools, isSetting, readVariables } from "../dev/settings.ts";
import { newKey } from "../dev/state.ts";
import { hasConfig } from "../dev/worker-entry.ts";
import { decodeText, ifMissing, replaceFile } from "../disk/files.ts";
import type { Tenant } from "./tenant.ts";

export const KEY_NAMES = ["BELAY_API_KEY", "BELAY_VAULT_KEY"] as const;
export type KeyName = (typeof KEY_NAMES)[number];
export type Keys = Partial<Record<KeyName, string>>;

/** An empty value removes the secret. */
export type TenantSettings = Record<string, string>;

export function isKey(name: string): boolean {
  return KEY_NAMES.some((key) => key === name);
}

/** A misread line would deploy a tenant without its limit, or with a new key in the place of the one that was meant. */
function refuse(mistake: string): never {
  throw new Error(mistake);
}

function settingProblem(name: string, value: string, hasTools: boolean): string | undefined {
  // Do not quote it: text that does not look like a name may be part of a secret.
  if (!/^[A-Z][A-Z0-9_]*$/.test(name)) return "a line is not NAME=value, with the name in capitals";
  if (isKey(name)) return `${name} belongs in the tenant's keys.env`;
  if (name.startsWith("CLOUDFLARE_")) return `${name} is for wrangler, and belongs in the environment`;
  if (value !== "" && !isSetting(name) && !(hasTools && isForTools(name))) return `${name} is not a setting`;
  if (Buffer.byteLength(value) > LIMITS.tenantSettingBytes) return `${name} is over ${LIMITS.tenantSettingBytes} bytes`;
  return undefined;
}

/** Never reads the environment, whose keys are the operator's own. */
export async function readSettings({ project, settingsFiles }: Tenant): Promise<TenantSettings> {
  const settings: TenantSettings = {};
  for (const file of settingsFiles) {
    for (const [name, value = ""] of Object.entries(await readVariables(file, refuse))) {
      const problem = settingProblem(name, value, hasConfig(project));
      if (problem) throw new Error(`In ${file}, ${problem}.`);
      settings[name] = value.trim();
    }
  }
  const problems = settingProblems(settings);
  if (problems.length > 0) throw new Error([`In ${settingsFiles.join(" or ")}:`, ...problems].join("\n"));
  return settings;
}

export async function readKeys({ keysFile }: Tenant): Promise<Keys> {
  const file = await readVariables(keysFile, refuse);
  if (!Object.keys(file).every(isKey)) throw new Error(`${keysFile} may hold only ${KEY_NAMES.join(" and ")}.`);
  const keys: Keys = {};
  for (const name of KEY_NAMES) if (file[name]?.trim()) keys[name] = file[name].trim();
  if (Object.values(keys).some((key) => /[^ -~]/.test(key))) {
    throw new Error(`A key in ${keysFile} must be one line of ASCII.`);
  }
  const problem = keys.BELAY_VAULT_KEY && vaultKeyProblem(keys.BELAY_VAULT_KEY);
  if (problem) throw new Error(`In ${keysFile}: ${problem}`);
  return keys;
}

/** Generates the keys among `names` that the folder lacks, and saves them to disk before they are sent anywhere. */
export async function keepKeys(tenant: Tenant, names: KeyName[]): Promise<Keys> {
  const keys = await readKeys(tenant);
  const lacking = names.filter((name) => keys[name] === undefined);
  if (lacking.length === 0) return keys;
  // The rest of the file stays, since a comment there may hold an old key.
  const kept = decodeText((await readFile(tenant.keysFile).catch(ifMissing)) ?? new Uint8Array()).trimEnd();
  const lines = [kept, ...lacking.map((name) => `${name}=${newKey()}`)].filter(Boolean);
  await replaceFile(tenant.keysFile, `${lines.join("\n")}\n`, 0o600);
  return readKeys(tenant);
}
