import { z } from "zod";
import { Name, orNull, RESOURCE_FIELDS } from "./fields.ts";
import { Metadata, MetadataPatch } from "./metadata.ts";
import { pageOf } from "./paging.ts";

export const Vault = z
  .object({ type: z.literal("vault"), ...RESOURCE_FIELDS, display_name: z.string(), metadata: Metadata })
  .meta({ id: "Vault" });
export type Vault = z.infer<typeof Vault>;

export const VaultPage = pageOf(Vault, "VaultPage");
export type VaultPage = z.infer<typeof VaultPage>;

export const DeletedVault = z
  .object({ type: z.literal("vault_deleted"), id: z.string(), vault_id: z.string() })
  .meta({ id: "DeletedVault" });
export type DeletedVault = z.infer<typeof DeletedVault>;

export const VaultCreate = z
  .strictObject({ display_name: Name, metadata: orNull(Metadata).optional() })
  .meta({ id: "VaultCreate" });
export type VaultCreate = z.infer<typeof VaultCreate>;

export const VaultUpdate = z
  .strictObject({ display_name: Name.nullish(), metadata: orNull(MetadataPatch).optional() })
  .meta({ id: "VaultUpdate" });
export type VaultUpdate = z.infer<typeof VaultUpdate>;

export const Reencryption = z
  .object({
    type: z.literal("vault_reencryption"),
    reencrypted: z.int().describe("Secrets that this request moved to the first key."),
    remaining: z.int().describe("Secrets that are still under another key. At 0, the other keys can go."),
    unreadable: z
      .array(z.string())
      .describe(
        "Credentials, webhooks, sessions and deployments with a secret that no key opens. Replace or delete it.",
      ),
  })
  .meta({ id: "Reencryption" });
export type Reencryption = z.infer<typeof Reencryption>;
