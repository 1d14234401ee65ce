import { z } from "zod";
import { LIMITS } from "../../limits.ts";
import {
  HostPattern,
  Metadata,
  MetadataPatch,
  Name,
  namedObject,
  namedStrictObject,
  orNull,
  PRECONDITION,
  RESOURCE_FIELDS,
  secretText,
  VariableName,
} from "../../store/fields.ts";
import { pageOf } from "../../store/paging.ts";
import { McpAuth, McpAuthCreate, McpAuthUpdate } from "./mcp-schemas.ts";

export const Vault = namedObject("Vault", {
  type: z.literal("vault"),
  ...RESOURCE_FIELDS,
  display_name: z.string(),
  metadata: Metadata,
});
export type Vault = z.infer<typeof Vault>;

export const VaultPage = pageOf(Vault, "VaultPage");
export type VaultPage = z.infer<typeof VaultPage>;

export const DeletedVault = namedObject("DeletedVault", {
  type: z.literal("vault_deleted"),
  id: z.string(),
  vault_id: z.string(),
});
export type DeletedVault = z.infer<typeof DeletedVault>;

export const VaultCreate = namedStrictObject("VaultCreate", {
  display_name: Name,
  metadata: orNull(Metadata).optional(),
});
export type VaultCreate = z.infer<typeof VaultCreate>;

export const VaultUpdate = namedStrictObject("VaultUpdate", {
  display_name: Name.nullish(),
  metadata: orNull(MetadataPatch).optional(),
  ...PRECONDITION,
});
export type VaultUpdate = z.infer<typeof VaultUpdate>;

export const Reencryption = namedObject("Reencryption", {
  type: z.literal("vault_reencryption"),
  reencrypted: z.int().describe("Secrets that this request moved to the first key."),
  remaining: z.int().describe("Secrets that are still under another key. At 0, the other keys can go."),
  unreadable: z
    .array(z.string())
    .describe("Credentials, webhooks, sessions and deployments with a secret that no key opens. Replace or delete it."),
});
export type Reencryption = z.infer<typeof Reencryption>;

const CredentialNetworking = z.discriminatedUnion("type", [
  z.strictObject({ type: z.literal("unrestricted") }),
  z.strictObject({ type: z.literal("limited"), allowed_hosts: z.array(HostPattern).max(LIMITS.credentialHosts) }),
]);

const VariableAuth = z.object({
  type: z.literal("environment_variable"),
  secret_name: z.string(),
  networking: CredentialNetworking,
  injection_location: z.object({ header: z.boolean(), body: z.boolean() }),
});
export type VariableAuth = z.infer<typeof VariableAuth>;

const CredentialAuth = z.discriminatedUnion("type", [VariableAuth, ...McpAuth.options]);
export type CredentialAuth = z.infer<typeof CredentialAuth>;

export const Credential = namedObject("Credential", {
  type: z.literal("vault_credential"),
  ...RESOURCE_FIELDS,
  vault_id: z.string(),
  display_name: z.string().nullable(),
  auth: CredentialAuth,
  metadata: Metadata,
});
export type Credential = z.infer<typeof Credential>;

export const CredentialPage = pageOf(Credential, "CredentialPage");
export type CredentialPage = z.infer<typeof CredentialPage>;

export const DeletedCredential = namedObject("DeletedCredential", {
  type: z.literal("vault_credential_deleted"),
  id: z.string(),
  vault_credential_id: z.string(),
});
export type DeletedCredential = z.infer<typeof DeletedCredential>;

const SecretValue = secretText(LIMITS.credentialSecretChars);

const InjectionLocationParams = z.strictObject({ header: z.boolean().nullish(), body: z.boolean().nullish() });
export type InjectionLocationParams = z.infer<typeof InjectionLocationParams>;

const type = z.literal("environment_variable");

const AuthCreate = z.strictObject({
  type,
  secret_name: VariableName,
  secret_value: SecretValue,
  networking: CredentialNetworking,
  injection_location: InjectionLocationParams.nullish().describe("Headers alone, unless it names the places."),
});

const AuthUpdate = z.strictObject({
  type,
  secret_value: SecretValue.nullish(),
  networking: CredentialNetworking.nullish(),
  injection_location: InjectionLocationParams.nullish().describe("A place that is left out stays as it is."),
});

export const CredentialCreate = namedStrictObject("CredentialCreate", {
  auth: z.discriminatedUnion("type", [AuthCreate, ...McpAuthCreate.options]),
  display_name: z.string().max(LIMITS.nameChars).nullish(),
  metadata: orNull(Metadata).optional(),
});
export type CredentialCreate = z.infer<typeof CredentialCreate>;

export const CredentialUpdate = namedStrictObject("CredentialUpdate", {
  auth: z.discriminatedUnion("type", [AuthUpdate, ...McpAuthUpdate.options]).nullish(),
  display_name: Name.nullish(),
  metadata: orNull(MetadataPatch).optional(),
  ...PRECONDITION,
});
export type CredentialUpdate = z.infer<typeof CredentialUpdate>;
