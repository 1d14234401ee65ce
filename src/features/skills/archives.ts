// Each version of a skill is one zip in R2.
import { Buffer } from "node:buffer";
import { asUnavailable } from "../../core/errors.ts";
import { LIMITS } from "../../limits.ts";
import { logLine } from "../../logging.ts";
import { askBucket, readObject } from "../../sandbox/workspace/storage/bucket.ts";
import { scheduleDelete, sweep } from "../../store/pending-deletes.ts";
import type { Statement, Store } from "../../store/store.ts";

const PREFIX = "skills/";

export function archiveKey(versionId: string): string {
  return PREFIX + versionId;
}

export const bucketFailed = asUnavailable("The R2 bucket is unavailable. Try again.");

/** The archive is scheduled for deletion until the commit of its version cancels that. */
export async function putArchive(store: Store, versionId: string, archive: Uint8Array): Promise<void> {
  await store.transact([scheduleDelete(archiveKey(versionId), Date.now() + LIMITS.draftFileMs)]);
  await store.bucket.put(archiveKey(versionId), archive).catch(bucketFailed);
}

/** Put this in the transaction that deletes those versions, before the deletion. */
export function scheduleArchiveDeletes(column: "id" | "skill_id", id: string): Statement {
  return [
    `REPLACE INTO doomed_objects (namespace, key, due_at)
      SELECT namespace, ? || id, 0 FROM skill_versions WHERE namespace = $namespace AND ${column} = ?`,
    PREFIX,
    id,
  ];
}

/** Runs after each write. A failure is only logged, since the write has committed. */
export async function sweepArchives(store: Store): Promise<void> {
  await sweep(store).catch((error: unknown) => {
    logLine("error", "Deleted objects wait for the next sweep.", {}, error);
  });
}

/** Null if the version has been deleted. Fails with `StepFailed`. */
export async function readArchive({ bucket }: Store, versionId: string): Promise<Uint8Array<ArrayBuffer> | null> {
  const key = archiveKey(versionId);
  const object = await askBucket("read", key, () => bucket.head(key));
  return object && Buffer.concat(await Array.fromAsync(readObject(bucket, key, 0, object.size)));
}
