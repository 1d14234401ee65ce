// An image or a PDF is stored once, as base64 in the JSON of its record. What outlasts a step holds only its place there.

import { textBytes } from "../../protocol/fields.ts";
import type { LoggedFile } from "../ports/model.ts";
import type { Entry, LogRecord, RecordOf } from "./records.ts";

export type ContentEntry = Pick<Entry<RecordOf<"message.received" | "call.finished">>, "seq" | "record">;

const DATA_KEY = '"data":';

/** What a store keeps of a record, beside its type. */
export function recordJson(record: LogRecord, replacer?: (key: string, value: unknown) => unknown): string {
  return JSON.stringify({ ...record, type: undefined }, replacer);
}

export function isFileSource(value: unknown): value is { data: string } {
  return typeof value === "object" && value !== null && "type" in value && value.type === "base64";
}

/** The place of each file in an entry, in the order of its blocks. */
export function filesIn({ seq, record }: ContentEntry): LoggedFile[] {
  const sizes: number[] = [];
  const withGaps = recordJson(record, (_, value) => {
    if (!isFileSource(value)) return value;
    sizes.push(value.data.length);
    return { ...value, data: null };
  });
  // Inside a string the quotes would be escaped, so no text can pass for a gap.
  const between = withGaps.split(`${DATA_KEY}null`);
  let end = 0;
  return sizes.map((bytes, index) => {
    const start = end + textBytes(`${between[index]}${DATA_KEY}"`);
    end = start + bytes + '"'.length;
    return { seq, start, bytes };
  });
}
