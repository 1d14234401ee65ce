import { useEffect, useMemo } from "preact/hooks";
import { LIMITS } from "../../src/limits.ts";
import type { ChangedFiles, ChangedFilesPage } from "../../src/sandbox/workspace/schemas.ts";
import { get, withParams } from "../client/api.ts";
import { type Query, useQuery } from "../client/query.ts";

export interface Found {
  /** By the id of the event at which they changed. */
  files: Map<string, ChangedFiles>;
  isComplete: boolean;
}

/** The changed paths that contain `contains`. It reads a page at a time, and later goes on from its last page. */
export function useChangedFiles(sessionId: string, contains: string, revision: number): Query<Found> {
  const path = `/v1/belay/sessions/${sessionId}/changes`;
  const key = withParams(path, { contains });
  const soFar = useMemo((): Pick<Found, "files"> & { page?: string } => ({ files: new Map() }), [key]);
  const readPage = async (): Promise<Found> => {
    const params = { contains, limit: LIMITS.pageItems, page: soFar.page };
    const { data, next_page } = await get<ChangedFilesPage>(path, params);
    for (const change of data) soFar.files.set(change.event_id, change);
    soFar.page = next_page ?? soFar.page;
    return { files: soFar.files, isComplete: next_page === null };
  };
  const query = useQuery(key, readPage, { revision });
  useEffect(() => {
    if (query.data?.isComplete === false) query.reload();
  }, [query.data]);
  return query;
}
