// Every setting of a tenant is a Worker secret, so a deploy from a machine that lacks the files changes none of them.
import { randomBytes } from "node:crypto";
import { settingProblems } from "../../src/diagnostics/settings.ts";
import { LIMITS } from "../../src/limits.ts";
import { vaultKeyProblem } from "../../src/vaults/keyring.ts";
import { readVariables, SETTING_NAMES } from "../dev/settings.ts";
import { replaceFile } from "../disk/replace-file.ts";
import { hasConfig } from "../project/worker-entry.ts";
import type { Tenant } from "./tenant.ts";

export const KEY_NAMES = ["BELAY_API_KEY", "BELAY_VAULT_KEY"] as const;
export type KeyName = (typeof KEY_NAMES)[number];
export type Keys = Partial<Record<KeyName, string>>;

/** An empty value removes the secret. */
export type TenantSettings = Record<string, string>;

export function isKey(name: string): boolean {
  return KEY_NAMES.some((key) => key === name);
}

export function isSetting(name: string): boolean {
  return SETTING_NAMES.some((setting) => setting === name);
}

/** Where the team has tools of its own, a name that is not Belay's is taken to be theirs. */
function settingProblem(name: string, value: string, hasTools: boolean): string | undefined {
  // What does not look like a name may be part of a secret.
  if (!/^[A-Z][A-Z0-9_]*$/.test(name)) return "a line is not NAME=value, with the name in capitals";
  if (isKey(name)) return `${name} belongs in the tenant's keys.env`;
  if (name.startsWith("CLOUDFLARE_")) return `${name} is for wrangler, and belongs in the environment`;
  const isForTools = hasTools && !name.startsWith("BELAY_");
  if (value !== "" && !isSetting(name) && !isForTools) return `${name} is not a setting`;
  if (Buffer.byteLength(value) > LIMITS.tenantSettingBytes) return `${name} is over ${LIMITS.tenantSettingBytes} bytes`;
  return undefined;
}

/** Never reads the environment, whose keys are the operator's own. */
export async function readSettings({ project, settingsFiles }: Tenant): Promise<TenantSettings> {
  const settings: TenantSettings = {};
  for (const file of settingsFiles) {
    for (const [name, value = ""] of Object.entries(await readVariables(file))) {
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
  const file = await readVariables(keysFile);
  if (!Object.keys(file).every(isKey)) throw new Error(`${keysFile} may hold only ${KEY_NAMES.join(" and ")}.`);
  const keys: Keys = {};
  for (const name of KEY_NAMES) if (file[name]?.trim()) keys[name] = file[name].trim();
  if (Object.values(keys).some((key) => /[^ -~]|'/.test(key))) {
    throw new Error(`A key in ${keysFile} must be one line of ASCII, with no quotation mark.`);
  }
  const problem = keys.BELAY_VAULT_KEY && vaultKeyProblem(keys.BELAY_VAULT_KEY);
  if (problem) throw new Error(`In ${keysFile}: ${problem}`);
  return keys;
}

/** Makes those of `names` that the folder lacks. They are on disk before anyone else has them. */
export async function keepKeys(tenant: Tenant, names: KeyName[]): Promise<Keys> {
  const keys = await readKeys(tenant);
  const lacking = names.filter((name) => keys[name] === undefined);
  if (lacking.length === 0) return keys;
  for (const name of lacking) keys[name] = `belay_${randomBytes(24).toString("hex")}`;
  const lines = Object.entries(keys).map(([name, key]) => `${name}='${key}'\n`);
  await replaceFile(tenant.keysFile, lines.join(""), 0o600);
  return keys;
}
