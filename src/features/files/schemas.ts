import { z } from "zod";
import { RequestError } from "../../core/errors.ts";
import { LIMITS } from "../../limits.ts";
import { OUTPUTS_FOLDER } from "../../sandbox/workspace/roots.ts";
import { namedObject, Timestamp } from "../../store/fields.ts";
import { pageOf } from "../../store/paging.ts";

export const FileMetadata = namedObject("File", {
  type: z.literal("file"),
  id: z.string(),
  created_at: Timestamp,
  expires_at: Timestamp.nullable(),
  filename: z.string(),
  mime_type: z.string(),
  size_bytes: z.int(),
  downloadable: z.boolean().describe("False marks an input in a session's list. Belay serves its bytes all the same."),
  scope: z
    .object({ type: z.literal("session"), id: z.string() })
    .nullable()
    .describe("The session whose output it is, or in whose list it is an input."),
  belay: z.object({
    sha256: z.string(),
    path: z.string().nullable().describe(`Of an output, relative to \`${OUTPUTS_FOLDER}\`.`),
  }),
});
export type FileMetadata = z.infer<typeof FileMetadata>;

export const FilePage = pageOf(FileMetadata, "FilePage");
export type FilePage = z.infer<typeof FilePage>;

/** An SDK before 0.122 pages by these fields, and takes their absence for the end. */
export const FileList = FilePage.extend({
  has_more: z.boolean(),
  first_id: z.string().nullable(),
  last_id: z.string().nullable().describe("Send it back as `after_id`, if not `next_page` as `page`."),
}).meta({ id: "FileList" });

export const DeletedFile = namedObject("DeletedFile", { type: z.literal("file_deleted"), id: z.string() });
export type DeletedFile = z.infer<typeof DeletedFile>;

/** The fields of an upload's form, besides the file. */
export const FileUploadFields = z.strictObject({
  expires_in_seconds: z.coerce
    .number()
    .int()
    .min(LIMITS.shortestFileLifeMs / 1000)
    .max(LIMITS.longestFileLifeMs / 1000)
    .optional(),
});
export type FileUploadFields = z.infer<typeof FileUploadFields>;

export function noSuchFile(id: string): RequestError {
  return new RequestError("not_found", `There is no file with the id ${JSON.stringify(id)}.`);
}

export const FileResource = namedObject("FileResource", {
  type: z.literal("file"),
  id: z.string(),
  created_at: Timestamp,
  updated_at: Timestamp,
  file_id: z.string(),
  mount_path: z.string(),
});

export type FileResource = z.infer<typeof FileResource>;

export function filesIn(resources: readonly { type: string }[]): FileResource[] {
  return resources.filter((resource): resource is FileResource => resource.type === "file");
}
