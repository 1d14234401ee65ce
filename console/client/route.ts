import { Store } from "./store.ts";

/** A part ends up in the path of a request, so it can only be a word or an id. */
function parseRoute(): string[] {
  return location.hash.split("/").filter((part) => /^[\w-]+$/.test(part));
}

/** The parts of the address after `#/`. */
export const route = new Store(parseRoute());

addEventListener("hashchange", () => route.set(parseRoute()));

export function href(...parts: string[]): string {
  return `#/${parts.join("/")}`;
}

export function go(...parts: string[]): void {
  location.hash = href(...parts);
}
