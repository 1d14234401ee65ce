import { z } from "zod";
import { LIMITS } from "../limits.ts";
import { orNull, Reference, RESOURCE_FIELDS } from "./fields.ts";
import { Metadata, MetadataPatch } from "./metadata.ts";
import { pageOf } from "./paging.ts";

export const MEMORY_ROOT = "/mnt/memory";

const StoreName = z
  .string()
  .min(1)
  .max(LIMITS.memoryStoreNameChars)
  .refine((name) => !/\p{Cc}/u.test(name), "must not hold control characters");
const StoreDescription = z.string().max(LIMITS.memoryStoreDescriptionChars);

export const MemoryStore = z
  .object({
    type: z.literal("memory_store"),
    ...RESOURCE_FIELDS,
    name: z.string(),
    description: z.string(),
    metadata: Metadata,
  })
  .meta({ id: "MemoryStore" });
export type MemoryStore = z.infer<typeof MemoryStore>;

export const MemoryStorePage = pageOf(MemoryStore, "MemoryStorePage");
export type MemoryStorePage = z.infer<typeof MemoryStorePage>;

export const DeletedMemoryStore = z
  .object({ type: z.literal("memory_store_deleted"), id: z.string() })
  .meta({ id: "DeletedMemoryStore" });
export type DeletedMemoryStore = z.infer<typeof DeletedMemoryStore>;

export const MemoryStoreCreate = z
  .strictObject({ name: StoreName, description: StoreDescription.nullish(), metadata: orNull(Metadata).optional() })
  .meta({ id: "MemoryStoreCreate" });
export type MemoryStoreCreate = z.infer<typeof MemoryStoreCreate>;

export const MemoryStoreUpdate = z
  .strictObject({
    name: StoreName.nullish(),
    description: StoreDescription.nullish(),
    metadata: orNull(MetadataPatch).optional(),
  })
  .meta({ id: "MemoryStoreUpdate" });
export type MemoryStoreUpdate = z.infer<typeof MemoryStoreUpdate>;

const MemoryAccess = z.enum(["read_write", "read_only"]);

export const MemoryResourceParams = z
  .strictObject({
    type: z.literal("memory_store"),
    memory_store_id: Reference,
    access: MemoryAccess.nullish(),
    instructions: z.string().max(LIMITS.memoryInstructionsChars).nullish(),
  })
  .meta({ id: "MemoryResourceParams" });
export type MemoryResourceParams = z.infer<typeof MemoryResourceParams>;

/** A store as a session has it. The name and the description are those that it had when the session was made. */
export const MemoryResource = z
  .object({
    type: z.literal("memory_store"),
    memory_store_id: z.string(),
    access: MemoryAccess,
    instructions: z.string().nullable(),
    name: z.string(),
    description: z.string(),
    mount_path: z.string(),
  })
  .meta({ id: "MemoryResource" });
export type MemoryResource = z.infer<typeof MemoryResource>;
