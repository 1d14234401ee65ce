import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import path from "node:path";
import { parseEnv } from "node:util";
import { SETTING_NAMES, type SettingName } from "../../src/settings.ts";
import { decodeText, garbledLine, ifMissing } from "../disk/files.ts";
import { projectPath } from "./project.ts";
import { hasConfig } from "./worker-entry.ts";

/** Nothing else of the user's environment reaches the Worker. */
export type Settings = Partial<Record<SettingName, string>>;
type Variables = Record<string, string | undefined>;

export function isSetting(name: string): boolean {
  return SETTING_NAMES.some((setting) => setting === name);
}

/** Where a team has tools of its own, they get all that is not, and does not look like, one of Belay's settings. */
export function isForTools(name: string): boolean {
  return !isSetting(name) && !name.startsWith("BELAY_");
}

/** Reads a dotenv file as any editor or shell saves it, with the names of settings in any case. */
export function parseVariables(bytes: Uint8Array): Variables {
  const pairs = Object.entries(parseEnv(decodeText(bytes))).map(([name, value]): [string, string | undefined] => {
    const usual = name.trim().toUpperCase();
    return [isSetting(usual) ? usual : name, value];
  });
  return Object.fromEntries(pairs);
}

/** Lines that will not do what they seem to, each as `LINE: NAME …`. No value is ever quoted. */
export function variableMistakes(bytes: Uint8Array): string[] {
  const file = parseVariables(bytes);
  const problemOf = (name: string, line: string): string | undefined => {
    const usual = name.toUpperCase().replaceAll("-", "_");
    if (!isSetting(usual)) return undefined;
    const value = file[usual];
    if (value === undefined) return `is ignored. Write it as ${usual}=value.`;
    if (/^["'`“‘]/.test(value)) return "starts with a quote that is curly or is never closed.";
    if (/^[^=#]*=\s*[^\s"'`#][^\s#]*#/.test(line)) return "is cut short at a #. Put its value in single quotes.";
    return garbledLine(value) === undefined ? undefined : "is not UTF-8. Save the file in that encoding.";
  };
  return decodeText(bytes)
    .split("\n")
    .flatMap((line, at) => {
      const name = /^\s*(?:export\s+|set\s+|\$env:)?([\w-]+)/i.exec(line)?.[1] ?? "";
      const problem = problemOf(name, line);
      return problem === undefined ? [] : `${at + 1}: ${name} ${problem}`;
    });
}

/** A missing file is an empty one. */
export async function readVariables(file: string, onMistake: (text: string) => void): Promise<Variables> {
  const bytes = await readFile(file).catch(ifMissing);
  if (!bytes) return {};
  for (const mistake of variableMistakes(bytes)) onMistake(`${file}:${mistake}`);
  return parseVariables(bytes);
}

/** The environment wins, and an empty value there switches off the file's. */
export function resolveSettings(environment: Variables, file: Variables): Settings {
  const settings: Settings = {};
  for (const name of SETTING_NAMES) {
    const value = (environment[name] ?? file[name])?.trim();
    if (value) settings[name] = value;
  }
  return settings;
}

/** Likely typing mistakes. What does not look like a name may be part of a secret, and is left out. */
export function unknownNames(file: Variables): string[] {
  return Object.keys(file).filter((name) => /^[A-Z][A-Z_]*$/.test(name) && !isSetting(name));
}

const VARIABLES_FILE = ".dev.vars";

interface DevSettings {
  file: string;
  /** With the variables for the team's own tools. */
  settings: Settings;
  /** The lines of the file that do not do what they seem to. */
  warnings: string[];
}

/** The folder's own. A checkout of Belay may have one that serves every folder without. */
function variablesFile(folder: string): string {
  const own = path.resolve(folder, VARIABLES_FILE);
  return existsSync(own) || !existsSync(projectPath(VARIABLES_FILE)) ? own : projectPath(VARIABLES_FILE);
}

/** What `belay dev` starts with in `folder`. */
export async function readDevSettings(folder: string, environment: NodeJS.ProcessEnv): Promise<DevSettings> {
  const file = variablesFile(folder);
  const warnings: string[] = [];
  const variables = await readVariables(file, (mistake) => warnings.push(mistake));
  const forTools = Object.fromEntries(
    Object.entries(hasConfig(folder) ? variables : {}).filter(([name]) => isForTools(name)),
  );
  for (const name of unknownNames(variables)) {
    if (!(name in forTools)) warnings.push(`${name} in ${file} is not a setting, and is ignored.`);
  }
  return { file, settings: { ...forTools, ...resolveSettings(environment, variables) }, warnings };
}
