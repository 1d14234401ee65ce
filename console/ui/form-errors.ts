import { messageOf } from "../../src/core/errors.ts";
import { inWords, isWithin, pathsIn } from "../client/wording.ts";
import { type Control, controlsOf } from "./values.ts";

/** The request's path for a control: its name, unless its field says otherwise. */
function paramOf(control: Control): string {
  return control.closest<HTMLElement>("[data-param]")?.dataset.param ?? control.name;
}

export function labelOf(control: Control): string {
  const isOption = ["checkbox", "radio", "hidden"].includes(control.type);
  const legend = isOption ? control.closest("fieldset")?.querySelector("legend") : null;
  return (legend ?? control.closest("label")?.querySelector("span"))?.textContent ?? control.name;
}

export function reveal(control: Control): void {
  control.closest("details")?.setAttribute("open", "");
}

/** Goes to the field that `error` is about, and words the error for the form. */
export function explainInForm(error: unknown, form: HTMLFormElement): Error {
  const controls = controlsOf(form);
  const [path = ""] = pathsIn(messageOf(error));
  const culprit =
    controls.findLast((control) => isWithin(path, paramOf(control))) ??
    controls.find((control) => isWithin(paramOf(control), path));
  if (culprit) reveal(culprit);
  (culprit?.type === "hidden"
    ? culprit.parentElement?.querySelector<HTMLElement>(".items :is(input, select)")
    : culprit
  )?.focus();
  const labels = new Map(controls.map((control) => [paramOf(control), labelOf(control)]));
  for (const section of form.querySelectorAll<HTMLDetailsElement>("details[data-section]")) {
    const param = section.dataset.section ?? "";
    labels.set(param, section.querySelector("summary > span")?.textContent ?? param);
    if (isWithin(path, param)) section.open = true;
  }
  return new Error(inWords(messageOf(error), labels), { cause: error });
}
