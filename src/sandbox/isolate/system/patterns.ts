// Translates POSIX regular expressions and shell patterns to RE2's syntax.
import { Failure, unsupported } from "./errors.ts";
import { CONTROLS } from "./format.ts";
import { escapeRegex, type Regexes } from "./regex.ts";

const WORD = String.raw`\pL0-9_`;
/** In grep and sed, neither a dot nor a negated set matches a byte that is not UTF-8. */
const RAW_BYTES = String.raw`\x{dc80}-\x{dcff}`;
const CLASSES: Record<string, string> = {
  alpha: "\\pL",
  alnum: "\\pL0-9",
  upper: "\\p{Lu}",
  lower: "\\p{Ll}",
  punct: "\\pP\\pS",
  graph: "\\pL\\pM\\pN\\pP\\pS",
  print: "\\pL\\pM\\pN\\pP\\pS\\p{Zs}",
};
const ANCHORS: Record<string, string> = { "<": "\\b", ">": "\\b", b: "\\b", B: "\\B", "`": "\\A", "'": "\\z" };
const SHORTHANDS: Record<string, string> = { w: `[${WORD}]`, W: `[^${WORD}]`, s: "[[:space:]]", S: "[^[:space:]]" };

/** In grep a backslash in brackets is itself. In sed it starts `\n` and the like. In awk and patterns it escapes. */
export type Dialect = "grep" | "sed" | "awk" | "glob";

const literal = (char: string): string => (char === "-" ? "\\-" : escapeRegex(char));

/** The control character that the escape at `at` stands for, and the escape's length. */
function control(pattern: string, at: number, dialect: Dialect): [char: string, length: number] | undefined {
  if (dialect !== "sed" && dialect !== "awk") return undefined;
  const [escape, hex, octal] =
    /^\\(?:x([\da-f]{1,2})|(0[0-7]{0,2}|[1-3][0-7]{2})|[ntrfva])/i.exec(pattern.slice(at, at + 4)) ?? [];
  if (!escape || (octal && dialect === "sed")) return undefined;
  const code = hex ? parseInt(hex, 16) : octal ? parseInt(octal, 8) : CONTROLS[escape.charAt(1)]?.charCodeAt(0);
  if (code === undefined) return undefined;
  if (code > 0x7f) throw unsupported(`the byte ${escape} in a regular expression`);
  return [String.fromCharCode(code), escape.length];
}

/** The bracket expression that starts at `start`, and where it ends. Undefined if it does not end. */
export function bracket(pattern: string, start: number, dialect: Dialect): [source: string, end: number] | undefined {
  const negated = pattern[start + 1] === "^" || (dialect === "glob" && pattern[start + 1] === "!");
  const first = start + (negated ? 2 : 1);
  let source = negated ? "[^" : "[";
  for (let at = first; at < pattern.length; at++) {
    const char = pattern.charAt(at);
    if (char === "]" && at > first) return [`${source}]`, at + 1];
    const [named, name] = (char === "[" && /^\[(?::(\w+):|=.=|\..\.)\]/.exec(pattern.slice(at, at + 12))) || [];
    const escaped = char === "\\" ? control(pattern, at, dialect) : undefined;
    if (named) source += name ? (CLASSES[name] ?? named) : literal(named.charAt(2));
    else if (escaped) source += escaped[0];
    else if (char === "\\" && (dialect === "awk" || dialect === "glob")) source += literal(pattern.charAt(++at));
    else source += char === "-" && at > first ? char : literal(char);
    at += (named?.length ?? escaped?.[1] ?? 1) - 1;
  }
  return undefined;
}

/** RE2 has only `\b`, which equals `\<` or `\>` where a word is certain to be on that side. */
function isOneSided(pattern: string, at: number): boolean {
  if (pattern[at] === "<") return !/^(?:\\?\()*(\w|\\w|\[[^^]|[^\0-\x7f])/.test(pattern.slice(at + 1, at + 12));
  return pattern[at] === ">" && !/(\w|[\])}]|[^\0-\x7f])(\\?[*+?])?$/.test(pattern.slice(Math.max(0, at - 5), at - 1));
}

export function fromPosix(pattern: string, extended: boolean, dialect: Dialect): string {
  let source = "";
  /** Where the item that a repeat would apply to starts. Undefined at the start of a branch. */
  let item: number | undefined;
  let isRepeated = false;
  const groups: number[] = [];
  const add = (text: string): void => {
    [item, isRepeated] = [source.length, false];
    source += text;
  };
  for (let at = 0; at < pattern.length; at++) {
    const escaped = pattern[at] === "\\";
    const special = escaped ? control(pattern, at, dialect) : undefined;
    if (special) {
      add(escapeRegex(special[0]));
      at += special[1] - 1;
      continue;
    }
    if (escaped && ++at === pattern.length) throw new Failure("Trailing backslash");
    const char = String.fromCodePoint(pattern.codePointAt(at) ?? 0);
    at += char.length - 1;
    const operator = ("(){|+?".includes(char) ? escaped !== extended : !escaped) ? char : "";
    const interval = operator === "{" ? /^(\d*)(,\d*)?\\?\}/.exec(pattern.slice(at + 1, at + 16)) : null;
    if (item !== undefined && (interval || /[*+?]/.test(operator))) {
      // To RE2 a second repeat is an error, or makes the first lazy.
      if (isRepeated) source = `${source.slice(0, item)}(?:${source.slice(item)})`;
      source += interval ? `{${interval[1] || 0}${interval[2] ?? ""}}` : char;
      at += interval?.[0].length ?? 0;
      isRepeated = true;
    } else if (extended && /[*+?]/.test(operator)) {
      throw unsupported(`the regular expression ${pattern}, in which ${char} repeats nothing,`);
    } else if (operator === "{" && !extended) {
      throw new Failure("Invalid content of \\{\\}");
    } else if (operator === "(" || operator === "|" || (operator === "^" && (extended || item === undefined))) {
      if (char === "(") groups.push(source.length);
      source += char;
      item = undefined;
    } else if (operator === ")" && (groups.length > 0 || !extended)) {
      source += char;
      [item, isRepeated] = [groups.pop(), false];
    } else if (operator === "$" && (extended || /^(\\[)|]|$)/.test(pattern.slice(at + 1, at + 3)))) {
      add(char);
    } else if (operator === "[") {
      const found = bracket(pattern, at, dialect);
      if (!found) throw new Failure("Unmatched [");
      if (dialect !== "awk" && /^\[:[a-z]+:\]$/.test(pattern.slice(at, found[1])))
        throw new Failure("character class syntax is [[:space:]], not [:space:]");
      add(dialect === "awk" ? found[0] : found[0].replace(/^\[\^(.*?)(-?)\]$/s, `[^$1${RAW_BYTES}$2]`));
      at = found[1] - 1;
    } else if (operator === ".") {
      add(dialect === "awk" ? "(?s:.)" : `[^${RAW_BYTES}]`);
    } else if (escaped && char === "<" && /^\.(?![*+?{\\])/.test(pattern.slice(at + 1, at + 3))) {
      add(`\\b[${WORD}]`);
      at++;
    } else if (escaped && isOneSided(pattern, at)) {
      throw unsupported(`\\${char} beside what may not be a word`);
    } else if (escaped && /[1-9]/.test(char)) {
      throw unsupported("a back-reference in a regular expression");
    } else if (escaped && dialect === "awk" && (char === "y" || char === "b")) {
      add(char === "y" ? "\\b" : "\b");
    } else if (escaped && dialect === "sed" && /[cdo]/.test(char)) {
      throw unsupported(`\\${char} in a regular expression of sed`);
    } else {
      add((escaped && (ANCHORS[char] ?? SHORTHANDS[char])) || escapeRegex(char));
    }
  }
  return source;
}

const UNICODE_SETS: Record<string, string> = { "\\w": WORD, "\\d": "\\p{Nd}" };

/** For a language whose `\w` and `\d` take the letters and digits of any script. RE2's take only ASCII. */
export const withAllLetters = (source: string): string =>
  source.replace(/\[(?:\\.|[^\]\\])*\]|\\./g, (token) => {
    if (token.startsWith("[")) return token.replace(/\\./g, (escape) => UNICODE_SETS[escape] ?? escape);
    const members = UNICODE_SETS[token.toLowerCase()];
    return members ? `[${token === token.toLowerCase() ? "" : "^"}${members}]` : token;
  });

export const escapeGlob = (text: string): string => text.replace(/[\\*?[\]()|!@+^-]/g, "\\$&");

export const unescapeGlob = (pattern: string): string => pattern.replace(/\\(.)/gs, "$1");

export function hasWildcard(pattern: string): boolean {
  const bare = pattern.replace(/\\./gs, "x");
  return /[*?]|[@+!]\(/.test(bare) || (bare.includes("[") && bare.lastIndexOf("]") > bare.indexOf("[") + 1);
}

export function fromGlob(pattern: string, star = ".*"): string {
  let source = "";
  const repeats: string[] = [];
  for (let at = 0; at < pattern.length; at++) {
    const char = pattern.charAt(at);
    const set = char === "[" && pattern.includes("]", at) ? bracket(pattern, at, "glob") : undefined;
    if (set) {
      source += set[0];
      at = set[1] - 1;
    } else if ("?*+@!".includes(char) && pattern[at + 1] === "(" && pattern.includes(")", at)) {
      if (char === "!") throw unsupported("!(...) as a part of a pattern");
      repeats.push(char === "@" ? "" : char);
      source += "(?:";
      at++;
    } else if (repeats.length > 0 && (char === "|" || char === ")"))
      source += char === "|" ? char : `)${repeats.pop()}`;
    else if (char === "*" || char === "?") source += char === "*" ? star : ".";
    else source += escapeRegex(char === "\\" ? (pattern[++at] ?? char) : char);
  }
  return `(?s:${source})`;
}

export function matchesGlob(regexes: Regexes, pattern: string, text: string, ignoreCase = false): boolean {
  if (pattern === "*") return true;
  if (!ignoreCase && !hasWildcard(pattern)) return unescapeGlob(pattern) === text;
  if (/^!\([^()]*\)$/.test(pattern)) return !matchesGlob(regexes, `@${pattern.slice(1)}`, text, ignoreCase);
  return regexes.get("glob", pattern, (glob) => `^${fromGlob(glob)}$`, { ignoreCase }).test(text);
}
