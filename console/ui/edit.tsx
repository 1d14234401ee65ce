// The form for something stored: it sends only what was changed, and never undoes someone else's change.
import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { ApiError, get, post } from "../client/api.ts";
import { useQuery } from "../client/query.ts";
import { isWithin } from "../client/wording.ts";
import { closeDialog, Dialog, Form } from "./dialog.tsx";
import { labelOf, reveal } from "./form-errors.ts";
import { Loaded } from "./states.tsx";
import {
  type Control,
  controlsOf,
  differences,
  type Entries,
  entriesOf,
  refill,
  type Values,
  valuesOf,
} from "./values.ts";

interface EditProps<Item> {
  title: string;
  /** Where the item is read, and where its changes are posted. */
  path: string;
  /** The request, from `values.patch`. */
  changes: (values: Values, item: Item) => object | Promise<object>;
  /** Params with which the server refuses a stale edit. Without them, the item is read again just before the edit. */
  guard?: (item: Item) => object;
  /** What changes when someone else edits the item. */
  stampOf?: (item: Item) => string;
  children: (item: Item) => ComponentChildren;
}

/** What was typed into a form that a reload replaced. */
interface Draft {
  before: Entries;
  typed: Entries;
}

/** A list of rows is held as JSON, and may have a token in it. */
function shown(control: Control, values: string[]): string {
  if (control.type !== "hidden") return values.join(", ");
  const rows = JSON.parse(values[0] ?? "[]", (key, value: unknown) =>
    key.endsWith("token") ? undefined : value,
  ) as object[];
  return rows.map((row) => JSON.stringify(row)).join("\n");
}

/** Carries a draft into the reloaded form. Returns the edits that would have undone someone else's. */
function carryOver(form: HTMLFormElement, { before, typed }: Draft): [label: string, text: string][] {
  const fresh = entriesOf(form);
  const theirs = differences(before, fresh);
  const mine = differences(before, typed).filter((name) => differences(typed, fresh).includes(name));
  const dropped = new Map<string, string>();
  for (const control of controlsOf(form).filter(({ name }) => mine.includes(name))) {
    const values = typed.get(control.name) ?? [];
    const clashes = theirs.some((name) => isWithin(name, control.name) || isWithin(control.name, name));
    if (clashes) dropped.set(labelOf(control), shown(control, values));
    else refill(control, values);
    reveal(control);
  }
  return [...dropped];
}

function EditForm<Item extends Stamped>(
  props: EditProps<Item> & { item: Item; draft: Draft | undefined; reload: (draft: Draft) => void },
): VNode {
  const { path, item, changes, guard, draft, stampOf = timeOrAll } = props;
  const form = useRef<HTMLFormElement>(null);
  const before = useRef<Entries>(new Map());
  const [isStale, setStale] = useState(false);
  const [dropped, setDropped] = useState<[label: string, text: string][]>([]);
  useLayoutEffect(() => {
    if (!form.current) return;
    before.current = entriesOf(form.current);
    if (draft) setDropped(carryOver(form.current, draft));
    controlsOf(form.current)
      .find((control) => !control.hasAttribute("readonly"))
      ?.focus();
  }, []);

  const refuseIfStale = async (): Promise<void> => {
    if (stampOf(await get<Item>(path)) === stampOf(item)) return;
    setStale(true);
    throw new Error("This was changed after you opened it, so nothing was saved. Reload keeps what you typed.");
  };
  const save = async (entries: Entries): Promise<void> => {
    if (differences(before.current, entries).length === 0) return;
    const params = await changes(valuesOf(entries, before.current), item);
    if (!guard) await refuseIfStale();
    await post(path, { ...params, ...guard?.(item) }).catch(async (error: unknown) => {
      if (error instanceof ApiError && error.status === 409) await refuseIfStale();
      throw error;
    });
  };
  const reload = (): void => {
    if (form.current) props.reload({ before: before.current, typed: entriesOf(form.current) });
  };
  const remedy = isStale && (
    <button type="button" onClick={reload}>
      Reload
    </button>
  );
  return (
    <Form verb="Save" submit={save} remedy={remedy} element={form}>
      {dropped.map(([label, text]) => (
        <div key={label} class="dropped" role="status">
          <p class="warn">Someone else changed {label} too, and the form now has their value. Yours was:</p>
          <pre tabIndex={0}>{text || "(empty)"}</pre>
        </div>
      ))}
      {props.children(item)}
    </Form>
  );
}

interface Stamped {
  id: string;
  updated_at?: string;
}

/** A key or a webhook has no time of change, so all of it is compared. */
function timeOrAll(item: Stamped): string {
  return item.updated_at ?? JSON.stringify(item);
}

/** The `guard` of whatever takes `belay_updated_at`. */
export function unlessUpdated({ updated_at }: { updated_at: string }): object {
  return { belay_updated_at: updated_at };
}

/** Edits an item as it is now, not as a list last showed it, and sends only what was changed. */
export function EditDialog<Item extends Stamped>(props: EditProps<Item>): VNode {
  const { title, path } = props;
  const [{ round, draft }, setRound] = useState<{ round: number; draft?: Draft }>({ round: 0 });
  // A query reads again after each write, but the form must stay with what its user saw.
  const first = useMemo((): { item?: Item } => ({}), [round]);
  const query = useQuery(`${path} ${round}`, async () => (first.item ??= await get<Item>(path)));
  const reload = (next: Draft): void => setRound({ round: round + 1, draft: next });
  return (
    <Dialog title={title}>
      <Loaded query={query}>{(item) => <EditForm {...props} key={round} {...{ item, draft, reload }} />}</Loaded>
      {!query.data && (
        <footer class="actions">
          <button onClick={closeDialog}>Cancel</button>
        </footer>
      )}
    </Dialog>
  );
}
