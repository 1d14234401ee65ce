// A tenant's configuration is wrangler.toml with other names. An `[env]` would not do: it inherits no binding.
import path from "node:path";
import { z } from "zod";
import { IS_CHECKOUT } from "../../bin/root.js";
import { projectPath } from "../dev/project.ts";
import { isSetting } from "../dev/settings.ts";
import type { WorkerEntry } from "../dev/worker-entry.ts";
import type { Tenant, TenantRecord } from "./tenant.ts";

/** The fields that differ by tenant or hold a path. All others pass through. */
const BaseConfig = z.looseObject({
  alias: z.record(z.string(), z.string()).optional(),
  assets: z.looseObject({ directory: z.string() }).optional(),
  build: z.looseObject({}).optional(),
  vars: z.record(z.string(), z.unknown()).optional(),
  containers: z.array(z.looseObject({ images: z.record(z.string(), z.looseObject({ dockerfile: z.string() })) })),
  d1_databases: z.tuple([z.looseObject({ binding: z.literal("DB"), migrations_dir: z.string() })]),
  r2_buckets: z.tuple([z.looseObject({ binding: z.string() })]),
});
export type BaseConfig = z.infer<typeof BaseConfig>;

/** These belong to the one Worker that plain `wrangler deploy` makes. */
const SINGLE_TENANT = { env: undefined, route: undefined, routes: undefined };

/** Each names a store in the account, which tenants would then share. */
const SHARED_STORES = ["kv_namespaces", "queues", "vectorize", "hyperdrive", "workflows", "secrets_store_secrets"];

export async function readBaseConfig(): Promise<BaseConfig> {
  const { experimental_readRawConfig } = await import("wrangler");
  const { rawConfig } = experimental_readRawConfig({ config: projectPath("wrangler.toml") });
  const base = BaseConfig.safeParse(rawConfig);
  if (!base.success) throw new Error(`wrangler.toml cannot be the model for a tenant:\n${z.prettifyError(base.error)}`);
  return base.data;
}

function refuseSharing(base: BaseConfig): void {
  const store = SHARED_STORES.find((field) => field in base);
  if (store) throw new Error(`wrangler.toml has ${store}, which all tenants would share.`);
  // wrangler replaces a secret with a variable of the same name.
  const variable = Object.keys(base.vars ?? {}).find(isSetting);
  if (variable)
    throw new Error(`${variable} in wrangler.toml would replace each tenant's own. Move it to settings.env.`);
}

function containersOf(base: BaseConfig, custom: string | undefined): object[] {
  return base.containers.map((container) => {
    const images = Object.entries(container.images).map(([name, image]): [string, object] => {
      const own = projectPath(image.dockerfile);
      // Belay's context holds the runner and nothing else. The user's folder holds every tenant's keys.
      return [name, { ...image, dockerfile: custom ?? own, build_context: path.dirname(own) }];
    });
    return { ...container, name: undefined, images: Object.fromEntries(images) };
  });
}

/** No tenant's own Worker has such a name, since each starts with `belay-`. */
export function previewConfig(base: BaseConfig, tenant: Tenant, record: TenantRecord): object {
  return {
    name: `previews-${tenant.resource}`,
    account_id: record.account_id,
    compatibility_date: base.compatibility_date,
    workers_dev: true,
    main: projectPath("src/features/previews/second-worker.ts"),
    services: [{ binding: "PREVIEWS", service: tenant.resource, entrypoint: "Previews" }],
  };
}

/** Its paths are absolute, so it can be anywhere. It names no id: wrangler finds the database and the bucket by name. */
export function tenantConfig(base: BaseConfig, entry: WorkerEntry, tenant: Tenant, record: TenantRecord): object {
  refuseSharing(base);
  const [[database], [bucket]] = [base.d1_databases, base.r2_buckets];
  const dockerfile = record.dockerfile && path.resolve(tenant.project, record.dockerfile);
  return {
    ...base,
    ...SINGLE_TENANT,
    name: tenant.resource,
    account_id: record.account_id,
    workers_dev: true,
    main: entry.main,
    alias: { ...base.alias, ...entry.alias },
    keep_names: entry.keep_names ?? false,
    // An installed package comes built, and nothing may be written into it.
    build: IS_CHECKOUT ? { ...base.build, cwd: projectPath(), watch_dir: undefined } : undefined,
    assets: base.assets && { ...base.assets, directory: projectPath(base.assets.directory) },
    containers: record.containers ? containersOf(base, dockerfile) : undefined,
    d1_databases: [
      {
        binding: database.binding,
        database_name: tenant.resource,
        migrations_dir: projectPath(database.migrations_dir),
      },
    ],
    r2_buckets: [{ binding: bucket.binding, bucket_name: tenant.resource }],
  };
}
