import { existsSync, readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
// Which files declare something, and of what kind.
import path from "node:path";
import { LIMITS } from "../../src/limits.ts";
import { decodeText } from "../disk/files.ts";
import { isData, isMarkdown, readDocument, shown } from "./document.ts";
import { type FileKind, type Kind, KINDS } from "./kinds.ts";
import { fieldOf, folded, Mistake, textOf } from "./tree.ts";

export const LOCK_FILE = "belay-lock.json";
export const ANT_LOCK_FILE = "claude-lock.json";

const FILE_KINDS = KINDS.filter((kind) => kind !== "skill");
const INSTALLED = new Set(["node_modules", "__pycache__", "venv"]);
/** Folders that are skipped in a project. An agent or a skill may still have such a name, and a skill such a folder. */
const COPIES = new Set(["vendor", "dist", "build"]);

export const isFolder = (file: string): boolean => statSync(file, { throwIfNoEntry: false })?.isDirectory() ?? false;
export const isSkillFile = (name: string): boolean => name.toLowerCase() === "skill.md";
export const isInstalled = (folderName: string): boolean => INSTALLED.has(folderName);
export const kindNamed = (word = ""): FileKind | undefined => FILE_KINDS.find((kind) => folded(kind) === folded(word));

export function isSkill(file: string): boolean {
  return isFolder(file) && readdirSync(file).some(isSkillFile);
}

/** One name for a file, however it was reached: through a link, in another case, or a skill by its SKILL.md. */
export function canonical(file: string): string {
  return realpathSync.native(isSkillFile(path.basename(file)) ? path.dirname(file) : file);
}

export function kindOfFolder(folder: string): Kind | undefined {
  return KINDS.find((kind) => folded(`${kind}s`) === folded(path.basename(folder)));
}

function kindByPath(file: string): FileKind | undefined {
  const words = path.parse(file).name.split(/[._-]/);
  return kindNamed(kindOfFolder(path.dirname(file))) ?? kindNamed(words[0]) ?? kindNamed(words.slice(0, 2).join(""));
}

/** What a file is called: agents/triage.md and triage/agent.md are both triage. */
export function stemOf(file: string): string {
  const { name, dir } = path.parse(file);
  return kindNamed(name) && !kindOfFolder(dir) ? path.basename(dir) : name;
}

/** By its `type`, its folder or the start of its name. A file that has a kind and a mistake still has the kind. */
export function kindOf(file: string): Kind | undefined {
  if (isSkill(file)) return "skill";
  if (isFolder(file) || !(isData(file) || isMarkdown(file))) return undefined;
  try {
    const { tree } = readDocument(file);
    if (tree?.is !== "mapping") return undefined;
    return kindNamed(textOf(fieldOf(tree, "type"))) ?? kindByPath(file);
  } catch (error) {
    if (!(error instanceof Mistake)) throw error;
    if (statSync(file).size > LIMITS.applyFileBytes) return kindByPath(file);
    return kindNamed(/^type:\W*(\w+)/im.exec(decodeText(readFileSync(file)))?.[1]) ?? kindByPath(file);
  }
}

/** Skills, and the files that might declare something. A folder with a lock file of its own is another project. */
export function candidatesIn(top: string, warn: (text: string) => void): string[] {
  let seen = 0;
  function within(folder: string): string[] {
    if (folder !== top && existsSync(path.join(folder, LOCK_FILE))) {
      warn(`${shown(folder)} is skipped: it has a ${LOCK_FILE} of its own.`);
      return [];
    }
    if (isSkill(folder)) return [folder];
    const entries = readdirSync(folder, { withFileTypes: true }).filter(({ name }) => !name.startsWith("."));
    seen += entries.length;
    if (seen > LIMITS.applyWalkedFiles) {
      throw new Error(`${shown(top)} holds over ${LIMITS.applyWalkedFiles} files. Name the folders to apply.`);
    }
    return entries.flatMap((entry) => {
      const file = path.join(folder, entry.name);
      const isSkipped = isInstalled(entry.name) || (COPIES.has(entry.name) && !kindOfFolder(folder));
      if (entry.isDirectory()) return isSkipped ? [] : within(file);
      if (kindOfFolder(folder) === "skill" && isSkill(file)) return [file];
      return (isData(file) || isMarkdown(file)) && statSync(file, { throwIfNoEntry: false })?.isFile() ? [file] : [];
    });
  }
  return within(top).toSorted();
}

/** The folder that has the lock file, or is to get it. */
export function rootOf(given: string): string {
  if (!existsSync(given)) throw new Error(`There is no ${shown(path.resolve(given))}.`);
  const file = canonical(given);
  const start = isFolder(file) ? file : path.dirname(file);
  for (let folder = start; ; folder = path.dirname(folder)) {
    if ([LOCK_FILE, ANT_LOCK_FILE].some((name) => existsSync(path.join(folder, name)))) return folder;
    if (folder === path.dirname(folder)) break;
  }
  if (readdirSync(start).some(kindOfFolder) && !isSkill(start)) return start;
  // As in skills/NAME/SKILL.md and agents/NAME/agent.md.
  const holder = [start, path.dirname(start)].find(kindOfFolder);
  return holder ? path.dirname(holder) : start;
}
