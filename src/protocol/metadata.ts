import { z } from "zod";
import { LIMITS } from "../limits.ts";
import { ApiError } from "./errors.ts";

const Key = z.string().min(1).max(LIMITS.metadataKeyChars);
const Value = z.string().max(LIMITS.metadataValueChars);
const TOO_MANY = `may hold at most ${LIMITS.metadataPairs} pairs`;

function fits(metadata: Record<string, string>): boolean {
  return Object.keys(metadata).length <= LIMITS.metadataPairs;
}

export const Metadata = z.record(Key, Value).refine(fits, TOO_MANY).meta({ id: "Metadata" });
export type Metadata = z.infer<typeof Metadata>;

export const MetadataPatch = z
  .record(Key, Value.nullable())
  .meta({ id: "MetadataPatch", description: "Merged into the stored pairs. A null value deletes its key." });
export type MetadataPatch = z.infer<typeof MetadataPatch>;

/** A null value deletes its key, and a null patch deletes them all. Throws if the result holds too many pairs. */
export function patchMetadata(current: Metadata, patch: MetadataPatch | null | undefined): Metadata {
  if (patch === null) return {};
  const pairs = Object.entries({ ...current, ...patch }).filter((pair): pair is [string, string] => pair[1] !== null);
  const merged = Object.fromEntries(pairs);
  if (!fits(merged)) throw new ApiError(400, `metadata: ${TOO_MANY}, and this update would leave ${pairs.length}`);
  return merged;
}
