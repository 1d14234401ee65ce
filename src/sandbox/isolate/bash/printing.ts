// `echo` and `printf`, as builtins and as programs.
import { Failure, unsupported } from "../system/errors.ts";
import {
  type Conversion,
  conversionOf,
  DIRECTIVE,
  formatFloat,
  formatInteger,
  longDouble,
  pad,
  unescape,
} from "../system/format.ts";
import { withoutDashes } from "../system/options.ts";
import type { Process } from "../system/process.ts";
import { concat, fromBytes, join, toBytes } from "../system/text.ts";
import { checkZone, formatTime } from "../system/time.ts";
import type { Shell } from "./shell.ts";
import { quote } from "./syntax.ts";

/** Where a `\c` ends all output, or -1. */
const stopAt = (text: string): number => (text.includes("\\c") ? text.replaceAll("\\\\", "xx").indexOf("\\c") : -1);

export async function echo(process: Process): Promise<void> {
  const { args } = process;
  const found = args.findIndex((arg) => !/^-[neE]+$/.test(arg));
  const first = found < 0 ? args.length : found;
  const flags = args.slice(0, first).join("");
  const text = join(args.slice(first), " ") + (flags.includes("n") ? "" : "\n");
  if (flags.lastIndexOf("e") <= flags.lastIndexOf("E")) return process.print(text);
  await process.print(unescape(stopAt(text) < 0 ? text : text.slice(0, stopAt(text)), "echo", process.meter));
}

function toInteger(text: string, problems: string[]): bigint {
  if (/^['"]/.test(text)) return BigInt(text.codePointAt(1) ?? 0);
  const [whole = "", sign, digits = "0"] = /^\s*([-+]?)(0[xX][\da-fA-F]{1,99}|0[0-7]{0,99}|\d{1,99})/.exec(text) ?? [];
  if (whole !== text) problems.push(`${text}: invalid number`);
  return BigInt(digits.replace(/^0(?=\d)/, "0o")) * (sign === "-" ? -1n : 1n);
}

/** Bash counts a string's width and precision in bytes. */
function formatText(text: string, conversion: Conversion): string {
  if (conversion.width === 0 && conversion.precision === undefined) return text;
  const bytes = toBytes(text).slice(0, conversion.precision);
  return pad(fromBytes(bytes), conversion, bytes.length);
}

function convert(conversion: Conversion, arg: string, process: Process, problems: string[]): string {
  const { letter } = conversion;
  if (letter === "s") return formatText(arg, conversion);
  if (letter === "q") return formatText(quote(arg), conversion);
  if (letter === "b") return formatText(unescape(arg, "argument", process.meter), conversion);
  if (letter === "c") return formatText(arg || "\0", { ...conversion, precision: 1 });
  if (/^[diouxX]$/.test(letter)) {
    const value = toInteger(arg, problems);
    if (value !== BigInt.asIntN(64, value) && (/[di]/.test(letter) || value >> 64n !== 0n))
      throw unsupported(`printf of ${arg}, beyond 64 bits,`);
    return formatInteger(value, conversion);
  }
  if (/^[feEgGF]$/.test(letter)) {
    const [number = ""] = /^\s*[-+]?(0x[\da-f]+|(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?)/i.exec(arg) ?? [];
    if (number !== arg) problems.push(`${arg}: invalid number`);
    return formatFloat(longDouble(number.trim()), conversion, process.meter);
  }
  if (letter.length > 1) {
    checkZone(process.setting.environment.get("TZ"));
    process.meter.charge(200 * letter.length);
    const date = arg === "" || arg === "-1" ? new Date() : new Date(1000 * Number(toInteger(arg, problems)));
    return formatText(formatTime(letter.slice(1, -2) || "%X", date), conversion);
  }
  throw /[aAnQ]/.test(letter)
    ? unsupported(`printf %${letter}`)
    : new Failure(`\`${letter}': invalid format character`);
}

async function format(
  process: Process,
  [template, ...args]: readonly string[],
  emit: (text: string) => Promise<void>,
): Promise<void> {
  if (template === undefined) throw new Failure("usage: printf [-v var] format [arguments]", 2);
  const { meter } = process;
  const problems: string[] = [];
  let used = 0;
  do {
    let end = 0;
    for (const match of template.matchAll(DIRECTIVE)) {
      await emit(unescape(template.slice(end, match.index), "format", meter));
      end = match.index + match[0].length;
      const conversion = conversionOf(match, () => Number(toInteger(args[used++] ?? "", problems)));
      const arg = match[0] === "%%" ? undefined : (args[used++] ?? "");
      const stop = conversion.letter === "b" ? stopAt(arg ?? "") : -1;
      await meter.step(100 + (arg?.length ?? 0));
      await emit(arg === undefined ? "%" : convert(conversion, stop < 0 ? arg : arg.slice(0, stop), process, problems));
      if (stop >= 0) return;
    }
    await emit(unescape(template.slice(end), "format", meter));
    for (const problem of problems.splice(0)) await process.fail(problem);
  } while (used > 0 && used < args.length);
}

export async function printf(process: Process, shell?: Shell): Promise<void> {
  const [first, name, ...rest] = process.args;
  if (first !== "-v" || name === undefined || !shell) {
    if (shell && /^-(?!-$)./.test(first ?? "")) throw new Failure(`${first}: invalid option`, 2);
    return format(process, withoutDashes(process.args), (text) => process.print(text));
  }
  let result = "";
  await format(process, withoutDashes(rest), async (text) => {
    await process.meter.step(text.length);
    result = concat(result, text, process.meter);
  });
  await shell.assignTo(name, result);
}
