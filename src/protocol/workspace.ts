import { z } from "zod";

/** What to read from a workspace. */
export interface FileQuery {
  /** Relative to `/workspace`, and empty for that folder. A byte that is not UTF-8 is the lone surrogate U+DC00 + byte. */
  path: string;
  /** The id of the event just after which to look, if not the present. */
  at?: string | undefined;
  /** Asks for a folder as a tar, not as a listing. */
  format?: "tar" | undefined;
  /** The `next_page` of a listing. */
  page?: string | undefined;
}

/** Where an upload goes. */
export interface UploadTarget {
  /** As in `FileQuery`. */
  path: string;
  /** The body is a tar to unpack into the folder `path`. */
  format?: "tar" | undefined;
  /** The length of the body in bytes, if the client stated it. */
  size?: number | undefined;
}

export const WorkspaceEntry = z
  .object({
    name: z.string().describe("A byte that is not UTF-8 shows as U+FFFD."),
    encoded_name: z.string().describe("The exact name, percent-encoded for use in a URL."),
    type: z.enum(["file", "directory", "symlink"]),
    mode: z.int().describe("Permission bits."),
    modified_at: z.iso.datetime(),
    size: z.int().nullable().describe("Of a file, in bytes."),
    sha256: z.string().nullable().describe("Of a file's content."),
    target: z.string().nullable().describe("Of a symlink."),
  })
  .meta({ id: "WorkspaceEntry" });
export type WorkspaceEntry = z.infer<typeof WorkspaceEntry>;

export const WorkspaceListing = z
  .object({ data: z.array(WorkspaceEntry), next_page: z.string().nullable() })
  .meta({ id: "WorkspaceListing" });
export type WorkspaceListing = z.infer<typeof WorkspaceListing>;
