import { z } from "zod";
import { INSTANCES, type Network, TIERS } from "../../../core/config.ts";
import { Packages, PackagesParams } from "../../../features/packages/schemas.ts";
import { PreparedRepository, RebuildInterval } from "../../../features/prepared/schemas.ts";
import { RepositoryParams } from "../../../features/repositories/schemas.ts";
import { LIMITS } from "../../../limits.ts";
import { isGatewayVariable } from "../../../sandbox/egress/environment.ts";
import {
  Description,
  HostPattern,
  Metadata,
  MetadataPatch,
  Name,
  namedObject,
  namedStrictObject,
  notSupported,
  orNull,
  otherVariants,
  PRECONDITION,
  RESOURCE_FIELDS,
  ShellText,
  VariableName,
} from "../../../store/fields.ts";
import { pageOf } from "../../../store/paging.ts";

export const TierName = z.enum(TIERS).meta({ id: "Tier" });

const InstanceName = z.enum(INSTANCES).meta({ id: "Instance" });

const SetupScript = ShellText.describe(
  "A bash script that runs in each new sandbox, after the packages and repositories.",
);
const PrepareScript = ShellText.describe(
  "A bash script that runs once. Every session starts from the files that it leaves.",
);

const Variables = z
  .record(VariableName, ShellText)
  .superRefine((variables, context) => {
    for (const name of Object.keys(variables).filter(isGatewayVariable))
      context.addIssue({ code: "custom", path: [name], message: "is set by Belay, to reach the gateway" });
  })
  .refine(
    (variables) => Object.entries(variables).flat().join("").length <= LIMITS.variablesChars,
    `may have ${LIMITS.variablesChars} characters in all`,
  )
  .describe("Variables for every command. Whoever can read the environment sees them, so put secrets in a vault.");

const IdleTimeout = z
  .int()
  .min(1)
  .max(LIMITS.sandboxIdleMs / 1000)
  .describe("Idle seconds before the sandbox stops. Its files are kept.");

/** The `belay` object of an environment. A null `tier` means the strongest that the server has. */
export const EnvironmentSettings = namedObject("EnvironmentSettings", {
  tier: orNull(TierName),
  instance: InstanceName,
  idle_timeout_s: IdleTimeout,
  setup: SetupScript.nullable(),
  env: Variables.optional(),
  prepare: PrepareScript.optional(),
  repositories: z.array(PreparedRepository).optional(),
  rebuild_interval_s: RebuildInterval.optional(),
});
export type EnvironmentSettings = z.infer<typeof EnvironmentSettings>;

const Unrestricted = z.strictObject({ type: z.literal("unrestricted") });

export const Networking = z.discriminatedUnion("type", [
  Unrestricted,
  z.object({
    type: z.literal("limited"),
    allowed_hosts: z.array(z.string()),
    allow_mcp_servers: z.boolean(),
    allow_package_managers: z.boolean(),
  }),
]);
export type Networking = z.infer<typeof Networking>;

const CloudConfig = z.object({
  type: z.literal("cloud"),
  networking: Networking,
  packages: Packages,
});

const SelfHostedConfig = z.strictObject({ type: z.literal("self_hosted") });

export const Environment = namedObject("Environment", {
  type: z.literal("environment"),
  ...RESOURCE_FIELDS,
  name: z.string(),
  description: z.string().nullable(),
  config: z.discriminatedUnion("type", [CloudConfig, SelfHostedConfig]),
  scope: z.literal("organization"),
  metadata: Metadata,
  belay: EnvironmentSettings,
});
export type Environment = z.infer<typeof Environment>;

export const EnvironmentPage = pageOf(Environment, "EnvironmentPage");

export const DeletedEnvironment = namedObject("DeletedEnvironment", {
  type: z.literal("environment_deleted"),
  id: z.string(),
  environment_id: z.string(),
});

const NetworkingParams = z.discriminatedUnion("type", [
  Unrestricted,
  z.strictObject({
    type: z.literal("limited"),
    allowed_hosts: z.array(HostPattern).max(LIMITS.allowedHosts).nullish(),
    allow_mcp_servers: z.boolean().nullish(),
    allow_package_managers: z.boolean().nullish(),
  }),
]);

const ConfigParams = z.discriminatedUnion(
  "type",
  [
    z.strictObject({
      // Some of Anthropic's examples use the second spelling.
      type: z.enum(["cloud", "anthropic_cloud"]),
      networking: NetworkingParams.nullish(),
      packages: PackagesParams.nullish(),
    }),
    SelfHostedConfig,
  ],
  otherVariants("the types are cloud and self_hosted"),
);

const definition = {
  description: Description.nullish(),
  config: ConfigParams.nullish(),
  scope: z.literal("organization", notSupported("the only scope is organization")).nullish(),
  belay: z
    .strictObject({
      tier: orNull(TierName).optional(),
      instance: orNull(InstanceName).optional(),
      idle_timeout_s: IdleTimeout.nullish(),
      setup: SetupScript.nullish(),
      env: Variables.nullish(),
      prepare: PrepareScript.nullish(),
      repositories: z
        .array(RepositoryParams.omit({ type: true }))
        .max(LIMITS.preparedRepositories)
        .nullish()
        .describe(
          "Cloned before `prepare` runs. Only builds use these tokens, and one that is left out stays as it is.",
        ),
      rebuild_interval_s: RebuildInterval.nullish(),
    })
    .nullish(),
};

export const EnvironmentCreate = namedStrictObject("EnvironmentCreate", {
  name: Name,
  ...definition,
  metadata: orNull(Metadata).optional(),
});
export type EnvironmentCreate = z.infer<typeof EnvironmentCreate>;

export const EnvironmentUpdate = namedStrictObject("EnvironmentUpdate", {
  name: Name.nullish(),
  ...definition,
  metadata: orNull(MetadataPatch).optional(),
  ...PRECONDITION,
});
export type EnvironmentUpdate = z.infer<typeof EnvironmentUpdate>;

export function decodeNetwork(networking: Networking): Network {
  if (networking.type === "unrestricted") return { hosts: "all", registries: true, toolServers: true };
  return {
    hosts: networking.allowed_hosts,
    registries: networking.allow_package_managers,
    toolServers: networking.allow_mcp_servers,
  };
}

export function encodeNetwork({ hosts, registries, toolServers }: Network): Networking {
  if (hosts === "all") return { type: "unrestricted" };
  return { type: "limited", allowed_hosts: hosts, allow_mcp_servers: toolServers, allow_package_managers: registries };
}
