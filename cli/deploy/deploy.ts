// The order of a deploy. It may stop anywhere, and the same command then finishes it.
import path from "node:path";
import { isSetting } from "../dev/settings.ts";
import { workerEntry } from "../dev/worker-entry.ts";
import { replaceFile } from "../disk/files.ts";
import { accountsOf, Cloudflare } from "./cloudflare.ts";
import { type BaseConfig, previewConfig, tenantConfig } from "./config.ts";
import { awaitHealth, type Health, type HealthPorts } from "./health.ts";
import { checkDockerfile, chooseAccount, type ImageOptions, withOptions } from "./plan.ts";
import { readKeys, readSettings, type TenantSettings } from "./secrets.ts";
import { prepareDatabase, setSecrets } from "./steps.ts";
import { lockTenant, readRecord, type Tenant, type TenantRecord, writeRecord } from "./tenant.ts";
import type { Wrangler } from "./wrangler.ts";

export interface DeployPorts extends HealthPorts {
  wrangler: Wrangler;
  base: BaseConfig;
  /** The names of this Belay's D1 migrations. */
  migrations: string[];
  /** `CLOUDFLARE_ACCOUNT_ID` */
  accountId: string | undefined;
  /** Why no image can be built here, if none can. */
  dockerProblem(): Promise<string | undefined>;
  note(text: string): void;
}

export interface Deployed extends Health {
  url: string;
  isKeyNew: boolean;
}

interface Rehearsed {
  configFile: string;
  record: TenantRecord;
  settings: string[];
}

interface Plan {
  record: TenantRecord;
  settings: TenantSettings;
}

/** Finds every mistake in the tenant's files. */
async function readPlan(ports: DeployPorts, tenant: Tenant, options: ImageOptions): Promise<Plan> {
  const record = withOptions(tenant, await readRecord(tenant), options);
  const [settings] = await Promise.all([readSettings(tenant), readKeys(tenant), checkDockerfile(tenant, record)]);
  const others = Object.keys(settings).filter((name) => !isSetting(name));
  if (others.length > 0) ports.note(`Not Belay's settings, so only your own tools will read: ${others.join(", ")}`);
  return { record, settings };
}

async function writeConfig({ wrangler }: DeployPorts, file: string, config: object): Promise<Cloudflare> {
  await replaceFile(file, `${JSON.stringify(config, null, 2)}\n`);
  return new Cloudflare(wrangler, file);
}

async function configure(ports: DeployPorts, tenant: Tenant, record: TenantRecord, file: string): Promise<Cloudflare> {
  return writeConfig(ports, file, tenantConfig(ports.base, await workerEntry(tenant.project), tenant, record));
}

/** The Worker that gives previews an origin. Null if the tenant has its own address for them, or no sandbox with ports. */
async function configurePreviews(
  ports: DeployPorts,
  tenant: Tenant,
  { record, settings }: Plan,
  file: string,
): Promise<Cloudflare | null> {
  if (!record.containers || settings.BELAY_PREVIEW_URL) return null;
  return writeConfig(ports, path.join(tenant.folder, file), previewConfig(ports.base, tenant, record));
}

/** Reaches no account, and leaves the tenant's record and keys as they are. */
export async function rehearse(ports: DeployPorts, tenant: Tenant, options: ImageOptions): Promise<Rehearsed> {
  using _lock = await lockTenant(tenant);
  const { record, settings } = await readPlan(ports, tenant, options);
  const configFile = path.join(tenant.folder, "wrangler.dry-run.json");
  await (await configure(ports, tenant, record, configFile)).rehearse(true);
  const previews = await configurePreviews(ports, tenant, { record, settings }, "wrangler.previews.dry-run.json");
  await previews?.rehearse(true);
  return { configFile, record, settings: Object.keys(settings) };
}

export async function deploy(ports: DeployPorts, tenant: Tenant, options: ImageOptions): Promise<Deployed> {
  using _lock = await lockTenant(tenant);
  const { record, settings } = await readPlan(ports, tenant, options);
  const problem = record.containers ? await ports.dockerProblem() : undefined;
  if (problem) throw new Error(`The sandbox image needs Docker, and ${problem}\nStart Docker, or use --no-containers.`);
  const accounts = (): ReturnType<typeof accountsOf> => accountsOf(ports.wrangler, tenant.folder);
  record.account_id = await chooseAccount(tenant, record.account_id, ports.accountId, accounts);

  ports.note("Building the Worker.");
  const cloudflare = await configure(ports, tenant, record, path.join(tenant.folder, "wrangler.json"));
  await cloudflare.rehearse(false);
  await writeRecord(tenant, record);

  // Migrations only add, so the Worker that is running goes on, and the new one never meets an old database.
  ports.note(`Migrating the database ${tenant.resource}.`);
  await prepareDatabase(cloudflare, tenant, ports.migrations);

  ports.note(`Deploying the Worker ${tenant.resource}.`);
  const url = await cloudflare.deploy();
  await writeRecord(tenant, { ...record, url });

  // Its binding needs the Worker above to be there.
  const previews = await configurePreviews(ports, tenant, { record, settings }, "wrangler.previews.json");
  if (previews) {
    ports.note("Deploying the Worker for previews.");
    settings.BELAY_PREVIEW_URL = await previews.deploy();
  }

  ports.note("Setting secrets.");
  const { given, untouched } = await setSecrets(cloudflare, tenant, settings);
  if (untouched.length > 0) ports.note(`In no file here, and so left as they are: ${untouched.join(", ")}`);

  ports.note(`Checking ${url}`);
  const isKeyNew = given.includes("BELAY_API_KEY");
  return { url, isKeyNew, ...(await awaitHealth(ports, tenant, url, isKeyNew)) };
}
