import { z } from "zod";
import { FileResource } from "../../features/files/schemas.ts";
import { MemoryResource, MemoryResourceParams } from "../../features/memory/schemas.ts";
import { RepositoryParams, RepositoryResource } from "../../features/repositories/schemas.ts";
import { LIMITS } from "../../limits.ts";
import { UPLOADS_FOLDER } from "../../sandbox/workspace/roots.ts";
import { namedStrictObject, otherVariants, Reference } from "../../store/fields.ts";

export const FileResourceParams = namedStrictObject("FileResourceParams", {
  type: z.literal("file"),
  file_id: Reference,
  mount_path: z
    .string()
    .max(LIMITS.pathBytes)
    .nullish()
    .describe(`A path outside /workspace and /mnt is relative to ${UPLOADS_FOLDER}. By default the file's id.`),
});
export type FileResourceParams = z.infer<typeof FileResourceParams>;

/** What a new session may be given. `planResources` turns each into a `SessionResource`. */
export const ResourceParams = z.discriminatedUnion(
  "type",
  [FileResourceParams, MemoryResourceParams, RepositoryParams],
  otherVariants("Belay cannot mount a resource of this type"),
);
export type ResourceParams = z.infer<typeof ResourceParams>;

/** Kept in the log as it is shown, so it never holds a secret. */
export const SessionResource = z
  .discriminatedUnion("type", [FileResource, MemoryResource, RepositoryResource])
  .meta({ id: "SessionResource" });
export type SessionResource = z.infer<typeof SessionResource>;
