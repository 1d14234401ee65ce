// A form's controls, each with its label.
import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Query } from "../client/query.ts";

export type Options = [value: string, label: string][];

/** As a record, they are labels by value. */
type Offered = Options | Record<string, string>;

interface Labels {
  label: string;
  hint?: string;
  /** The path by which the API's errors name it, if that is not the name of its control. */
  param?: string;
}

export function Field({ label, hint, param, children }: Labels & { children: ComponentChildren }): VNode {
  return (
    <div class="field" data-param={param}>
      <label>
        <span>{label}</span>
        {children}
      </label>
      {hint && <small class="muted">{hint}</small>}
    </div>
  );
}

interface InputProps extends Labels {
  name?: string;
  initial?: string | number | null;
  /** Makes it a text area. */
  rows?: number;
  type?: "number" | "password" | "url" | "datetime-local";
  class?: string;
  placeholder?: string;
  required?: boolean;
  readOnly?: boolean;
  spellcheck?: boolean;
  list?: string;
  min?: number | string;
  max?: number;
  step?: string;
  maxLength?: number;
  /** Hears of each edit. The text is left as it is typed, whatever this makes of it. */
  set?: (text: string) => void;
}

const DEFAULTS: Record<string, object> = { number: { min: 1 }, password: { autocomplete: "new-password" } };

export function Input({ label, hint, param, initial, rows, set, ...given }: InputProps): VNode {
  const [defaultValue] = useState(initial?.toString() ?? "");
  // `refill` announces its edit with `change`.
  const hear = (event: Event): void => set?.((event.target as HTMLInputElement).value);
  const attributes: object = { ...DEFAULTS[given.type ?? ""], ...given, defaultValue, onInput: hear, onChange: hear };
  return (
    <Field label={label} hint={hint} param={param}>
      {/* An input would drop the line breaks. */}
      {rows || defaultValue.includes("\n") ? <textarea {...attributes} rows={rows} /> : <input {...attributes} />}
    </Field>
  );
}

function optionsOf(options: Offered): VNode[] {
  return (Array.isArray(options) ? options : Object.entries(options)).map(([value, label]) => (
    <option key={value} value={value}>
      {label}
    </option>
  ));
}

export function Select(props: Labels & { name: string; options: Offered; initial?: string }): VNode {
  const { name, options, initial, ...labels } = props;
  const element = useRef<HTMLSelectElement>(null);
  useLayoutEffect(() => {
    if (element.current && initial !== undefined) element.current.value = initial;
  }, []);
  return (
    <Field {...labels}>
      <select name={name} ref={element}>
        {optionsOf(options)}
      </select>
    </Field>
  );
}

export function Check({ name, label, initial }: { name: string; label: string; initial?: boolean }): VNode {
  return (
    <label class="check">
      <input type="checkbox" name={name} defaultChecked={initial} />
      <span>{label}</span>
    </label>
  );
}

interface ChoiceProps<Value extends string = string> extends Labels {
  name?: string;
  value: Value;
  options: Offered;
  required?: boolean;
  "aria-busy"?: boolean;
  set: (value: Value) => void;
}

/** A select on whose value other fields depend. */
export function Choice<Value extends string>({
  label,
  hint,
  param,
  options,
  set,
  ...select
}: ChoiceProps<Value>): VNode {
  return (
    <Field label={label} hint={hint} param={param}>
      <select {...select} onChange={({ currentTarget }) => set(currentTarget.value as Value)}>
        {optionsOf(options)}
      </select>
    </Field>
  );
}

/** Chooses something stored. What is chosen stays on offer while the rest loads, and after it is gone. */
export function Reference({ among, ...choice }: Omit<ChoiceProps, "options"> & { among: Query<Options> }): VNode {
  const { value, hint } = choice;
  const known = among.data ?? [];
  const label = value === "" ? "Choose…" : among.data ? `${value} (gone)` : value;
  const options: Options = known.some(([id]) => id === value) ? known : [[value, label], ...known];
  return (
    <Choice
      required={!known.some(([id]) => id === "")}
      {...choice}
      options={options}
      hint={among.problem ?? hint}
      aria-busy={!among.data && !among.problem}
    />
  );
}
