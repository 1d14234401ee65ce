// Reads the front matter of a SKILL.md. It needs no platform, so the command line can use it too.
import { LineCounter, parseDocument } from "yaml";
import { LIMITS } from "../limits.ts";

export interface SkillHeader {
  name: string;
  description: string;
}

/** The message starts with the file's path. */
export class SkillFileError extends Error {
  constructor(path: string, problem: string) {
    super(`${path}: ${problem}`);
  }
}

const FENCE = /^---[ \t]*$/;
const SLUG = /^[a-z0-9]+(-[a-z0-9]+)*$/;

/** The lines between the fences, after as many blank ones as keep their numbers those of the file. */
function frontMatterOf(path: string, text: string): string {
  const lines = text.split(/\r\n?|\n/);
  const start = lines.findIndex((line) => line.trim() !== "");
  if (!FENCE.test(lines[start] ?? "")) {
    throw new SkillFileError(path, "must be UTF-8 text that starts with a line of ---, then name and description");
  }
  const end = lines.findIndex((line, at) => at > start && FENCE.test(line));
  if (end === -1) {
    throw new SkillFileError(path, `no line of --- ends the front matter within ${LIMITS.frontMatterBytes} bytes`);
  }
  const source = "\n".repeat(start + 1) + lines.slice(start + 1, end).join("\n");
  if (source.includes("\uFFFD")) throw new SkillFileError(path, "is not UTF-8. Save it in that encoding");
  return source;
}

function fieldsOf(path: string, source: string): (key: string) => string | undefined {
  const lineCounter = new LineCounter();
  // Under this schema every scalar is text, so a skill may be named 2048 or true.
  const document = parseDocument(source, { schema: "failsafe", lineCounter, prettyErrors: false });
  const [error] = document.errors;
  if (error) {
    const { line } = lineCounter.linePos(error.pos[0]);
    const key = /^([\w-]{1,40}):/.exec(source.split("\n")[line - 1] ?? "")?.[1];
    const hint = error.code === "BLOCK_AS_IMPLICIT_KEY" ? '. A value with ": " in it needs quotes' : "";
    throw new SkillFileError(path, `line ${line}${key ? ` (${key})` : ""} is not valid YAML: ${error.message}${hint}`);
  }
  return (key) => {
    const value: unknown = document.get(key);
    if (value === undefined || typeof value === "string") return value?.trim() || undefined;
    throw new SkillFileError(path, `${key}: must be text. A value that starts with [, { or * needs quotes`);
  };
}

/** `path` ends in `FOLDER/SKILL.md`, and a file with no `name` takes the folder's. Throws `SkillFileError`. */
export function parseSkillFile(path: string, bytes: Uint8Array): SkillHeader {
  const text = new TextDecoder().decode(bytes.subarray(0, LIMITS.frontMatterBytes));
  const field = fieldsOf(path, frontMatterOf(path, text));
  const name = field("name") ?? path.split("/").at(-2);
  const description = field("description");
  if (!name) throw new SkillFileError(path, "name: is required");
  if (!description) throw new SkillFileError(path, "description: is required");
  return { name, description };
}

/** What the Skills API demands beyond that. A skill in a workspace need not meet it. */
export function checkSkillHeader(path: string, { name, description }: SkillHeader): void {
  if (!SLUG.test(name) || name.length > LIMITS.skillNameChars) {
    const rule = `at most ${LIMITS.skillNameChars} lower-case letters, digits and single hyphens, such as pdf-forms`;
    throw new SkillFileError(
      path,
      `name: is ${JSON.stringify(name.slice(0, LIMITS.quotedChars))}, and must be ${rule}`,
    );
  }
  if (description.length > LIMITS.skillDescriptionChars) {
    throw new SkillFileError(path, `description: may be at most ${LIMITS.skillDescriptionChars} characters`);
  }
}
