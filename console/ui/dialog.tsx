import type { ComponentChildren, Ref, VNode } from "preact";
import { useId, useLayoutEffect, useRef } from "preact/hooks";
import { useAction } from "../client/action.ts";
import { Store, useStore } from "../client/store.ts";
import { explainInForm, reveal } from "./form-errors.ts";
import { Problem } from "./states.tsx";
import { type Control, type Entries, entriesOf, type Values, valuesOf } from "./values.ts";

const current = new Store<VNode | null>(null);

/** Whether closing the dialog would lose something, and whether its user is being asked about that. */
const edits = new Store<"none" | "unsaved" | "asking">("none");

export function openDialog(dialog: VNode | null): void {
  edits.set("none");
  current.set(dialog);
}

export function closeDialog(): void {
  openDialog(null);
}

/** For an edit that fires no `input` event, such as the removal of a row. */
export function noteEdit(): void {
  edits.set("unsaved");
}

/** For Escape and Back, which are easily pressed by mistake: an edited form asks first. */
export function leaveDialog(): void {
  if (edits.value === "none") closeDialog();
  else edits.set("asking");
}

export function DialogHost(): VNode | null {
  useLayoutEffect(() => {
    const warn = (event: Event): void => {
      if (edits.value !== "none") event.preventDefault();
    };
    addEventListener("beforeunload", warn);
    return () => {
      removeEventListener("beforeunload", warn);
      closeDialog();
    };
  }, []);
  return useStore(current);
}

export function Dialog({ title, children }: { title: string; children: ComponentChildren }): VNode {
  const element = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  useLayoutEffect(() => {
    const opener = document.activeElement;
    element.current?.showModal();
    return () => queueMicrotask(() => opener instanceof HTMLElement && opener.focus());
  }, []);
  const dismiss = (event: Event): void => {
    event.preventDefault();
    if (edits.value === "asking") noteEdit();
    else leaveDialog();
  };
  return (
    <dialog
      ref={element}
      aria-labelledby={titleId}
      // A browser lets a page refuse only one `cancel` in a row, so the key is taken before it becomes one.
      onKeyDown={(event) => event.key === "Escape" && !event.isComposing && dismiss(event)}
      // A file input's own `cancel` bubbles.
      onCancel={(event) => event.target === event.currentTarget && dismiss(event)}
      onClose={closeDialog}
    >
      <h2 id={titleId}>{title}</h2>
      {children}
    </dialog>
  );
}

/** Shows something, and changes nothing. */
export function ViewDialog({ title, children }: { title: string; children: ComponentChildren }): VNode {
  return (
    <Dialog title={title}>
      {children}
      <footer class="actions">
        <button onClick={closeDialog}>Close</button>
      </footer>
    </Dialog>
  );
}

function DiscardQuestion(): VNode {
  const keep = useRef<HTMLButtonElement>(null);
  useLayoutEffect(() => {
    const field = document.activeElement;
    keep.current?.focus({ preventScroll: true });
    return () => (field instanceof HTMLElement ? field.focus() : undefined);
  }, []);
  return (
    <p class="notice warn wraps" role="alert">
      <span>Discard what you entered?</span>
      <button type="button" ref={keep} onClick={noteEdit}>
        Keep editing
      </button>
      <button type="button" onClick={closeDialog}>
        Discard
      </button>
    </p>
  );
}

interface FormProps {
  /** The label of the button that does it. */
  verb: string;
  isDestructive?: boolean;
  /** If it fails, the form stays as it is and says why. */
  submit: (entries: Entries) => Promise<unknown>;
  /** A way out of the failure. */
  remedy?: ComponentChildren;
  element?: Ref<HTMLFormElement>;
  children: ComponentChildren;
}

export function Form({ verb, isDestructive, submit, remedy, element, children }: FormProps): VNode {
  const { isBusy, problem, run } = useAction();
  const isAsking = useStore(edits) === "asking";
  const finish = async (form: HTMLFormElement): Promise<void> => {
    const own = current.value;
    await submit(entriesOf(form)).catch((error: unknown) => Promise.reject(explainInForm(error, form)));
    if (current.value === own) closeDialog();
  };
  return (
    <form
      ref={element}
      autocomplete="off"
      aria-busy={isBusy}
      onInput={noteEdit}
      onInvalidCapture={({ target }) => reveal(target as Control)}
      onSubmit={(event) => {
        event.preventDefault();
        const form = event.currentTarget;
        run(() => finish(form));
      }}
    >
      {children}
      <footer>
        <Problem text={problem} />
        {isAsking && <DiscardQuestion />}
        <div class="actions">
          <button type="button" onClick={closeDialog}>
            Cancel
          </button>
          {remedy}
          {/* A button that is `disabled` would lose the keyboard's focus. */}
          <button class={isDestructive ? "danger" : "primary"} aria-disabled={isBusy}>
            {verb}
          </button>
        </div>
      </footer>
    </form>
  );
}

interface FormDialogProps extends Pick<FormProps, "verb" | "isDestructive" | "children"> {
  title: string;
  submit: (values: Values) => Promise<unknown>;
}

export function FormDialog({ title, submit, ...form }: FormDialogProps): VNode {
  return (
    <Dialog title={title}>
      <Form {...form} submit={async (entries) => submit(valuesOf(entries))} />
    </Dialog>
  );
}

interface ConfirmProps {
  verb: string;
  what: string;
  effect: string;
  act: () => Promise<unknown>;
  /** More that its user should know first, such as `Dependents`. */
  children?: ComponentChildren;
}

/** A button that asks before it does what cannot be undone. */
export function Confirm(props: ConfirmProps): VNode {
  const dialog = (
    <FormDialog title={`${props.verb} ${props.what}?`} verb={props.verb} isDestructive submit={props.act}>
      <p>{props.effect}</p>
      {props.children}
    </FormDialog>
  );
  return <button onClick={() => openDialog(dialog)}>{props.verb}</button>;
}
