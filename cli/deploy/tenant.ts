import { existsSync } from "node:fs";
import { appendFile, mkdir, readdir, readFile } from "node:fs/promises";
// A tenant on this machine is the folder `tenants/NAME`. Only its record is meant for git.
import path from "node:path";
import { z } from "zod";
import { messageOf, NewerData, refuseNewerJson } from "../../src/core/errors.ts";
import { LIMITS } from "../../src/limits.ts";
import { ifMissing, replaceFile } from "../disk/files.ts";
import { tryLock } from "../disk/lock.ts";

export const TenantRecord = z.strictObject({
  version: z.literal(1),
  account_id: z
    .string()
    .regex(/^[\w-]+$/)
    .optional(),
  containers: z.boolean(),
  /** Relative to the folder that holds `tenants`. */
  dockerfile: z.string().min(1).optional(),
  url: z.url({ protocol: /^https?$/ }).optional(),
});
export type TenantRecord = z.infer<typeof TenantRecord>;

export interface Tenant {
  name: string;
  /** The name of its Worker, of its database and of its bucket. */
  resource: string;
  /** The user's folder. */
  project: string;
  folder: string;
  recordFile: string;
  keysFile: string;
  /** The file for all tenants, and then this tenant's own. */
  settingsFiles: [shared: string, own: string];
}

const IGNORED = ["*.env", "*.env.*", "wrangler*.json", ".wrangler/", "deploy.lock"];

export function tenantAt(project: string, name: string): Tenant {
  if (!/^[a-z0-9]+(-[a-z0-9]+)*$/.test(name) || name.length > LIMITS.tenantNameChars) {
    const rule = `up to ${LIMITS.tenantNameChars} lower-case letters and digits, with single hyphens between`;
    throw new Error(`${JSON.stringify(name)} cannot name a tenant. A name has ${rule}.`);
  }
  const folder = path.join(project, "tenants", name);
  return {
    name,
    resource: `belay-${name}`,
    project,
    folder,
    recordFile: path.join(folder, "tenant.json"),
    keysFile: path.join(folder, "keys.env"),
    settingsFiles: [path.join(folder, "../settings.env"), path.join(folder, "settings.env")],
  };
}

/** The names of the tenants that have a record. */
export async function tenantNames(project: string): Promise<string[]> {
  const names = (await readdir(path.join(project, "tenants")).catch(ifMissing)) ?? [];
  return names.filter((name) => existsSync(path.join(project, "tenants", name, "tenant.json"))).toSorted();
}

/** Makes the folder, hides its secrets from git, and keeps other deploys out of it. */
export async function lockTenant({ name, folder }: Tenant): Promise<Disposable> {
  await mkdir(folder, { recursive: true });
  const ignoreFile = path.join(folder, "../.gitignore");
  const rules = (await readFile(ignoreFile, "utf8").catch(ifMissing)) ?? "";
  const absent = IGNORED.filter((rule) => !rules.split(/\r?\n/).includes(rule));
  if (absent.length > 0) await appendFile(ignoreFile, `${/[^\n]$/.test(rules) ? "\n" : ""}${absent.join("\n")}\n`);
  const lock = tryLock(path.join(folder, "deploy.lock"));
  if (!lock) throw new Error(`Another \`belay deploy\` is working on ${name}. Wait for it.`);
  return lock;
}

export async function readRecord({ recordFile }: Tenant): Promise<TenantRecord | undefined> {
  const bytes = await readFile(recordFile).catch(ifMissing);
  if (!bytes) return undefined;
  try {
    const json: unknown = JSON.parse(new TextDecoder().decode(bytes));
    refuseNewerJson(recordFile, json, "version", TenantRecord.shape.version.value);
    return TenantRecord.parse(json);
  } catch (error) {
    if (error instanceof NewerData) throw error;
    const problem = error instanceof z.ZodError ? z.prettifyError(error) : messageOf(error);
    throw new Error(`${recordFile} is not valid: ${problem}`, { cause: error });
  }
}

export function writeRecord({ recordFile }: Tenant, record: TenantRecord): Promise<void> {
  return replaceFile(recordFile, `${JSON.stringify(record, null, 2)}\n`);
}
