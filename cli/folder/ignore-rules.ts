import ignore, { type Ignore } from "ignore";
import { parentOf } from "./paths.ts";

/** A line of the `.gitignore` in `folder`, rewritten to mean the same at the top. */
function rebased(line: string, folder: string): string {
  if (folder === "" || /^(#|!?\/? *$)/.test(line)) return line;
  const negation = line.startsWith("!") ? "!" : "";
  const pattern = line.slice(negation.length);
  const anchored = /\/(?! *$)/.test(pattern);
  return `${negation}/${folder.replace(/[\\*?[]/g, "\\$&")}/${anchored ? pattern.replace(/^\//, "") : `**/${pattern}`}`;
}

/** The nested `.gitignore` files of one tree. */
export class IgnoreRules {
  readonly #read: (folder: string) => string | undefined;
  readonly #byFolder = new Map<string, Ignore>();

  /** `read` gives the rules that a folder adds. */
  constructor(read: (folder: string) => string | undefined) {
    this.#read = read;
  }

  ignores(path: string, isFolder = false): boolean {
    return this.#rulesIn(parentOf(path)).ignores(isFolder ? `${path}/` : path);
  }

  #rulesIn(folder: string): Ignore {
    const known = this.#byFolder.get(folder);
    if (known !== undefined) return known;
    const outer = folder === "" ? undefined : this.#rulesIn(parentOf(folder));
    const lines = this.#read(folder)?.split(/\r?\n/) ?? [];
    const rules =
      outer !== undefined && lines.length === 0
        ? outer
        : ignore({ ignorecase: false, allowRelativePaths: true })
            .add(outer ?? [])
            .add(lines.map((line) => rebased(line.replace(/^\ufeff/, ""), folder)));
    this.#byFolder.set(folder, rules);
    return rules;
  }
}
