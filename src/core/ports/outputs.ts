import type { FileMetadata, FilePage } from "../../protocol/files.ts";

/** The part of `SessionApi` that serves the outputs folder of the newest checkpoint as files. */
export interface OutputsApi {
  listOutputs(request: { limit: number; page?: string | undefined }): Promise<FilePage>;
  findOutput(fileId: string): Promise<FileMetadata>;
  readOutput(fileId: string): Promise<Response>;
  /** Needs an idle session. */
  removeOutput(fileId: string): Promise<void>;
}
