import { z } from "zod";
import { LIMITS } from "../../limits.ts";
import { Metadata, MetadataPatch, Name, namedObject, orNull, secretText, Timestamp } from "../../store/fields.ts";
import { pageOf } from "../../store/paging.ts";
import { SpendLimit } from "../spending/schemas.ts";

export const Provider = z.enum(["anthropic", "openai", "google", "compat"]);
export type Provider = z.infer<typeof Provider>;

/** Null is no cap. */
const CAPS = z.object({
  spend_limit: orNull(SpendLimit),
  max_sandboxes: z.int32().min(1).nullable().describe("Sandboxes that its sessions may run at once."),
  requests_per_minute: z.int().min(1).max(LIMITS.requestsPerMinute).nullable().describe("For all its keys together."),
});

export const Namespace = namedObject("Namespace", {
  type: z.literal("namespace"),
  id: z.string(),
  name: z.string(),
  metadata: Metadata,
  ...CAPS.shape,
  providers: z.array(Provider).describe("The providers for which it has a key of its own."),
  created_at: Timestamp,
  updated_at: Timestamp,
});
export type Namespace = z.infer<typeof Namespace>;

export const NamespacePage = pageOf(Namespace, "NamespacePage");
export type NamespacePage = z.infer<typeof NamespacePage>;

export const NamespaceUpdate = z
  .strictObject({
    name: Name,
    metadata: orNull(MetadataPatch),
    ...CAPS.shape,
    provider_keys: z
      .partialRecord(Provider, secretText(LIMITS.credentialSecretChars).nullable())
      .describe("Used in place of the server's. Merged into the stored keys: a null deletes one."),
  })
  .partial()
  .meta({ id: "NamespaceUpdate" });
export type NamespaceUpdate = z.infer<typeof NamespaceUpdate>;

export const NamespaceCreate = NamespaceUpdate.extend({ name: Name, metadata: Metadata.optional() }).meta({
  id: "NamespaceCreate",
});
export type NamespaceCreate = z.infer<typeof NamespaceCreate>;
