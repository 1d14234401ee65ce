import { z } from "zod";
import { LIMITS } from "../limits.ts";
import { ApiError } from "./errors.ts";
import { Timestamp } from "./fields.ts";
import { pageOf } from "./paging.ts";

/** Whatever an agent leaves here is listed as its session's files. */
export const OUTPUTS_FOLDER = "/mnt/session/outputs";

export const FileMetadata = z
  .object({
    type: z.literal("file"),
    id: z.string(),
    created_at: Timestamp,
    expires_at: Timestamp.nullable(),
    filename: z.string(),
    mime_type: z.string(),
    size_bytes: z.int(),
    downloadable: z.literal(true),
    scope: z
      .object({ type: z.literal("session"), id: z.string() })
      .nullable()
      .describe("The session whose output it is."),
    belay: z.object({
      sha256: z.string(),
      path: z.string().nullable().describe(`Of an output, relative to \`${OUTPUTS_FOLDER}\`.`),
    }),
  })
  .meta({ id: "File" });
export type FileMetadata = z.infer<typeof FileMetadata>;

export const FilePage = pageOf(FileMetadata, "FilePage");
export type FilePage = z.infer<typeof FilePage>;

export const DeletedFile = z.object({ type: z.literal("file_deleted"), id: z.string() }).meta({ id: "DeletedFile" });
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

export function noSuchFile(id: string): ApiError {
  return new ApiError(404, `There is no file with the id ${JSON.stringify(id)}.`);
}
