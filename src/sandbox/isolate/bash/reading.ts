// `read` and `mapfile`.
import { Failure, unsupported } from "../system/errors.ts";
import { Options } from "../system/options.ts";
import type { Process } from "../system/process.ts";
import { chomp, concat, countChars, replaceEach, sliceChars, trimEnd } from "../system/text.ts";
import { separatorPattern, SPACES } from "./fields.ts";
import type { Shell } from "./shell.ts";

const delimiterOf = (options: Options): string => (options.get("d") ?? "\n").charAt(0) || "\0";

/** Stands for an escaped character while a line is split. A line has no NUL of its own. */
const ESCAPED = "\0";

async function readInput(process: Process, options: Options): Promise<{ line: string; isWhole: boolean }> {
  const { meter } = process;
  const input = process.stream(options.count("u") ?? 0);
  const [end, wanted] = [delimiterOf(options), options.count("N") ?? options.count("n") ?? Infinity];
  let line = "";
  while (countChars(line) < wanted) {
    const chunk = await (wanted === Infinity ? input.readLine(meter, end) : input.read(meter));
    if (chunk === undefined) return { line, isWhole: false };
    const allowed = sliceChars(chunk, 0, wanted - countChars(line));
    const at = options.has("N") ? -1 : allowed.indexOf(end);
    input.unread(chunk.slice(at < 0 ? allowed.length : at + 1));
    line = concat(line, at < 0 ? allowed : allowed.slice(0, at), meter);
    await meter.step(line.length / 4);
    if (at < 0) continue;
    if (options.has("r") || (line.length - trimEnd(line, "\\").length) % 2 === 0) break;
    line = end === "\n" ? line.slice(0, -1) : line + end;
  }
  if (wanted < Infinity && !options.has("r") && line.includes("\\"))
    throw unsupported("read -n without -r on a backslash");
  return { line, isWhole: true };
}

/** The last of `count` fields takes the rest of the line. */
function splitLine(line: string, separators: string, count: number, process: Process): string[] {
  const spaces = Array.from(SPACES)
    .filter((char) => separators.includes(char))
    .join("");
  const pattern = separatorPattern(separators);
  const fields: string[] = [];
  let start = 0;
  while (start < line.length && spaces.includes(line.charAt(start))) start++;
  while (start < line.length) {
    pattern.lastIndex = start;
    const match = pattern.exec(line);
    const next = match ? pattern.lastIndex : line.length;
    const takesRest = fields.length === count - 1 && next < line.length;
    fields.push(process.meter.keep(takesRest ? trimEnd(line.slice(start), spaces) : line.slice(start, match?.index)));
    start = takesRest ? line.length : next;
  }
  return fields;
}

export async function read(process: Process, shell: Shell): Promise<number> {
  // There is no terminal, so there is no prompt and nothing to hide.
  const options = new Options(process, "r a= d= n= N= u= p= s e", { operandsEndOptions: true });
  const { line, isWhole } = await readInput(process, options);
  const escaped: string[] = [];
  const bare = line.replaceAll("\0", "");
  const masked = options.has("r")
    ? bare
    : replaceEach(bare, /\\(.?)/gs, process.meter, ([, char]) => (char && escaped.push(char) ? ESCAPED : ""));
  escaped.reverse();
  const array = options.get("a");
  const names = options.operandsOr("REPLY");
  const separators = options.has("N") || (options.operands.length === 0 && !array) ? "" : shell.separators;
  const fields = splitLine(masked, separators, array ? Infinity : names.length, process).map((field) =>
    field.replaceAll(ESCAPED, () => escaped.pop() ?? ""),
  );
  const items = fields.values().map((value) => ({ value }));
  if (array) shell.assignArray(array, items);
  else for (const [index, name] of names.entries()) await shell.assignTo(name, fields[index] ?? "");
  return isWhole ? 0 : 1;
}

export async function mapfile(process: Process, shell: Shell): Promise<void> {
  const options = new Options(process, "t d= n= s= u=");
  const [name = "MAPFILE"] = options.operands;
  const [end, skipped] = [delimiterOf(options), options.count("s") ?? 0];
  if (shell.variables.find(name)?.is("A")) throw new Failure(`${name}: not an indexed array`);
  shell.assignArray(name, []);
  let count = 0;
  for await (const line of process.lines(process.stream(options.count("u") ?? 0), end)) {
    const value = options.has("t") || end === "\0" ? chomp(line, end) : line;
    if (++count > skipped) shell.assignArray(name, [{ value }], true);
    if (count - skipped === (options.count("n") || Infinity)) break;
  }
}
