import type { ComponentChildren, VNode } from "preact";
import type { SourceFields } from "../../../src/features/triggers/sources/schemas.ts";
import type { Values } from "../../ui/values.ts";

/** The part of a trigger's form that belongs to one type of source. Its controls are named `source.FIELD`. */
export interface SourceForm {
  label: string;
  /** Whether Belay makes its signing secret. */
  needsSecret?: true;
  /** `source` is undefined in a new trigger. In one that exists, a secret that is left empty stays. */
  Fields: (props: { source: SourceFields | undefined }) => VNode;
  /** The fields of the request's `source`. A setting that it does not name keeps its value. */
  read(values: Values): object;
  /** A button of its own for an admin, on the page of the trigger at `path`. */
  Action?: (props: { path: string }) => VNode;
  /** For the trigger's page. */
  facts(source: SourceFields, trigger: { name: string; url: string }): [label: string, value: ComponentChildren][];
}
