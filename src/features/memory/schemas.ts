import { z } from "zod";
import { RequestError } from "../../core/errors.ts";
import { textBytes } from "../../core/json.ts";
import { LIMITS } from "../../limits.ts";
import {
  Metadata,
  MetadataPatch,
  namedObject,
  namedStrictObject,
  orNull,
  Reference,
  reporting,
  RESOURCE_FIELDS,
  Timestamp,
} from "../../store/fields.ts";
import { pageOf } from "../../store/paging.ts";

export const MEMORY_ROOT = "/mnt/memory";

const StoreName = z
  .string()
  .min(1)
  .max(LIMITS.memoryStoreNameChars)
  .refine((name) => !/\p{Cc}/u.test(name), "must not hold control characters");
const StoreDescription = z.string().max(LIMITS.memoryStoreDescriptionChars);

export const MemoryStore = namedObject("MemoryStore", {
  type: z.literal("memory_store"),
  ...RESOURCE_FIELDS,
  name: z.string(),
  description: z.string(),
  metadata: Metadata,
});
export type MemoryStore = z.infer<typeof MemoryStore>;

export const MemoryStorePage = pageOf(MemoryStore, "MemoryStorePage");

export const DeletedMemoryStore = namedObject("DeletedMemoryStore", {
  type: z.literal("memory_store_deleted"),
  id: z.string(),
});

export const MemoryStoreCreate = namedStrictObject("MemoryStoreCreate", {
  name: StoreName,
  description: StoreDescription.nullish(),
  metadata: orNull(Metadata).optional(),
});
export type MemoryStoreCreate = z.infer<typeof MemoryStoreCreate>;

export const MemoryStoreUpdate = namedStrictObject("MemoryStoreUpdate", {
  name: StoreName.nullish(),
  description: StoreDescription.nullish(),
  metadata: orNull(MetadataPatch).optional(),
});
export type MemoryStoreUpdate = z.infer<typeof MemoryStoreUpdate>;

const MemoryAccess = z.enum(["read_write", "read_only"]);

export const MemoryResourceParams = namedStrictObject("MemoryResourceParams", {
  type: z.literal("memory_store"),
  memory_store_id: Reference,
  access: MemoryAccess.nullish(),
  instructions: z.string().max(LIMITS.memoryInstructionsChars).nullish(),
});
export type MemoryResourceParams = z.infer<typeof MemoryResourceParams>;

/** A store as a session has it. The name and the description are those that it had when the session was made. */
export const MemoryResource = namedObject("MemoryResource", {
  type: z.literal("memory_store"),
  memory_store_id: z.string(),
  access: MemoryAccess,
  instructions: z.string().nullable(),
  name: z.string(),
  description: z.string(),
  mount_path: z.string(),
});
export type MemoryResource = z.infer<typeof MemoryResource>;

const isSegment = (name: string): boolean => name !== "" && name !== "." && name !== "..";

/** Every path that passes is also one that Linux takes for a file. */
export function pathProblem(path: string): string | null {
  const segments = path.split("/").slice(1);
  if (!path.startsWith("/")) return "must start with /";
  if (textBytes(path) > LIMITS.memoryPathBytes) return `must be at most ${LIMITS.memoryPathBytes} bytes`;
  if (segments.length > LIMITS.memoryPathSegments) return `must have at most ${LIMITS.memoryPathSegments} segments`;
  if (!segments.every(isSegment)) return 'must have no segment that is empty, "." or ".."';
  if (segments.some((name) => textBytes(name) > LIMITS.fileNameBytes)) {
    return `must have no segment of more than ${LIMITS.fileNameBytes} bytes`;
  }
  if (/[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}]/u.test(path)) return "must be UTF-8 with no control or format characters";
  return path === path.normalize("NFC") ? null : "must be in Unicode Normalization Form C";
}

function prefixProblem(prefix: string): string | null {
  if (!prefix.endsWith("/")) return "must end with /";
  return prefix === "/" ? null : pathProblem(prefix.slice(0, -1));
}

function contentProblem(content: string): string | null {
  if (textBytes(content) > LIMITS.memoryBytes) return `must be at most ${LIMITS.memoryBytes} bytes`;
  return content.isWellFormed() && !content.includes("\0") ? null : "must be UTF-8 text with no NUL";
}

const MemoryPath = z.string().superRefine(reporting(pathProblem));
const MemoryText = z.string().superRefine(reporting(contentProblem));

export const PathPrefix = z.string().superRefine(reporting(prefixProblem));
export const Sha256 = z.string().regex(/^[0-9a-f]{64}$/, "must be 64 lowercase hexadecimal characters");
export const MemoryView = z.enum(["basic", "full"]).describe("With `basic`, `content` is null.");
export type MemoryView = z.infer<typeof MemoryView>;
export const MemoryOperation = z.enum(["created", "modified", "deleted"]);

export const Memory = namedObject("Memory", {
  type: z.literal("memory"),
  id: z.string(),
  memory_store_id: z.string(),
  memory_version_id: z.string(),
  path: z.string(),
  content: z.string().nullable(),
  content_sha256: z.string(),
  content_size_bytes: z.int(),
  created_at: Timestamp,
  updated_at: Timestamp,
});
export type Memory = z.infer<typeof Memory>;

const MemoryPrefix = namedObject("MemoryPrefix", { type: z.literal("memory_prefix"), path: z.string() });

export const MemoryPage = pageOf(z.discriminatedUnion("type", [Memory, MemoryPrefix]), "MemoryPage");
export type MemoryPage = z.infer<typeof MemoryPage>;

export const DeletedMemory = namedObject("DeletedMemory", { type: z.literal("memory_deleted"), id: z.string() });

export const MemoryCreate = namedStrictObject("MemoryCreate", { path: MemoryPath, content: MemoryText.nullable() });
export type MemoryCreate = z.infer<typeof MemoryCreate>;

export const MemoryUpdate = namedStrictObject("MemoryUpdate", {
  path: MemoryPath.nullish(),
  content: MemoryText.nullish(),
  precondition: z.strictObject({ type: z.literal("content_sha256"), content_sha256: Sha256 }).nullish(),
});
export type MemoryUpdate = z.infer<typeof MemoryUpdate>;

export const MemoryActor = z
  .discriminatedUnion("type", [
    z.object({ type: z.literal("api_actor"), api_key_id: z.string() }),
    z.object({ type: z.literal("session_actor"), session_id: z.string() }),
  ])
  .meta({ id: "MemoryActor" });
export type MemoryActor = z.infer<typeof MemoryActor>;

export const MemoryVersion = namedObject("MemoryVersion", {
  type: z.literal("memory_version"),
  id: z.string(),
  memory_store_id: z.string(),
  memory_id: z.string(),
  operation: MemoryOperation,
  path: z.string().nullable(),
  content: z.string().nullable(),
  content_sha256: z.string().nullable(),
  content_size_bytes: z.int().nullable(),
  created_at: Timestamp,
  created_by: MemoryActor,
  redacted_at: Timestamp.nullable(),
  redacted_by: MemoryActor.optional(),
});
export type MemoryVersion = z.infer<typeof MemoryVersion>;

export const MemoryVersionPage = pageOf(MemoryVersion, "MemoryVersionPage");
export type MemoryVersionPage = z.infer<typeof MemoryVersionPage>;

type ConflictDetails =
  | { type: "conflict_error" | "memory_precondition_failed_error" }
  | { type: "memory_path_conflict_error"; conflicting_memory_id: string; conflicting_path: string };

/** A conflict with one of the error types that only the memory routes have. */
export class MemoryConflict extends RequestError {
  readonly details: ConflictDetails;

  constructor(message: string, details: ConflictDetails = { type: "conflict_error" }) {
    super("conflict", message);
    this.details = details;
  }
}
