import type { SourceFields } from "../../../src/features/triggers/sources/schemas.ts";
import { Input } from "../../ui/field.tsx";
import type { SourceForm } from "./form.ts";

const pointerOf = (source: SourceFields | undefined): string => (source?.thread_pointer as string | undefined) ?? "";

export const webhook: SourceForm = {
  label: "Signed webhook",
  needsSecret: true,
  Fields: ({ source }) => (
    <Input
      label="Thread pointer"
      hint="A JSON Pointer. Events with the same value there go to one session. Empty gives each its own."
      name="source.thread_pointer"
      placeholder="/incident/id"
      initial={pointerOf(source)}
    />
  ),
  read: ({ text }) => ({ thread_pointer: text("source.thread_pointer") }),
  facts: (source) => [["Thread pointer", pointerOf(source) || "None: each event starts a session"]],
};
