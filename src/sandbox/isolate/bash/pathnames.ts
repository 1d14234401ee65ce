import { childPath, type Files } from "../system/files.ts";
import type { Meter } from "../system/meter.ts";
import { hasWildcard, matchesGlob, unescapeGlob } from "../system/patterns.ts";
import { Regexes } from "../system/regex.ts";
import { compareText, split } from "../system/text.ts";

/** The paths that a pattern matches, in order. `options` are the shell's. */
export async function matchPaths(
  pattern: string,
  files: Files,
  options: ReadonlySet<string>,
  meter: Meter,
): Promise<string[]> {
  const regexes = new Regexes(meter);
  const segments = split(pattern, "/", meter);
  const found: string[] = [];

  async function visit(folder: string, index: number): Promise<void> {
    const segment = segments[index] ?? "";
    const isLast = index === segments.length - 1;
    if (!hasWildcard(segment)) {
      const path = folder + unescapeGlob(segment);
      if (!isLast) await visit(`${path}/`, index + 1);
      else if (await files.stat(path, { follow: false })) found.push(meter.keep(path));
      return;
    }
    if (!(await files.isFolder(folder || "."))) return;
    const isDeep = segment === "**" && options.has("globstar");
    if (isDeep && !isLast) await visit(folder, index + 1);
    if (isDeep && isLast && folder.split("/").length === index + 1 && folder !== "") found.push(folder);
    for (const name of await files.list(folder || ".")) {
      await meter.step(20);
      if (name.startsWith(".") && !/^\\?\./.test(segment) && !options.has("dotglob")) continue;
      if (!matchesGlob(regexes, segment, name, options.has("nocaseglob"))) continue;
      const path = folder === "" ? name : childPath(folder, name);
      if (isLast) found.push(meter.keep(path));
      if (isDeep ? (await files.existing(path)).isFolder : !isLast) await visit(`${path}/`, isDeep ? index : index + 1);
    }
  }

  await visit("", 0);
  return found.sort(compareText);
}
