import { Failure, unsupported } from "./errors.ts";

interface Known {
  name: string;
  takes: "nothing" | "value" | "attached";
}

interface Syntax {
  operandsEndOptions?: boolean;
  /** The option that a bare `-5` gives a value to. */
  number?: string;
  /** Matches the operands that start with a dash. */
  dashedOperand?: RegExp;
  /** Any more would be ignored, so they are refused. */
  mostOperands?: number;
}

const dashed = (spelling: string): string => (spelling.length > 1 ? "--" : "-") + spelling;

function parseTable(table: string): Map<string, Known> {
  const known = new Map<string, Known>();
  for (const entry of table.match(/\S+/g) ?? []) {
    const takes = entry.endsWith("=") ? "value" : entry.endsWith("?") ? "attached" : "nothing";
    const spellings = entry.replace(/[=?]$/, "").split("|");
    for (const spelling of spellings) known.set(spelling, { name: spellings[0] ?? "", takes });
  }
  return known;
}

/**
 * A command line in GNU's style. The table lists every option that the program honours, and any other is refused:
 * `"n|lines= q|quiet i?"` has one with a value, one without, and one whose value, if any, is attached to it.
 */
export class Options {
  readonly operands: string[] = [];
  /** In order, each under its first spelling. */
  readonly given: [name: string, value: string][] = [];

  constructor(
    command: { name: string; args: readonly string[] },
    table: string,
    { operandsEndOptions, number, dashedOperand, mostOperands = Infinity }: Syntax = {},
  ) {
    const known = parseTable(table);
    const rest = command.args.toReversed();
    const take = (option: string, attached: string | undefined): Known => {
      const found = known.get(option.replace(/^--?/, ""));
      if (option === "--help")
        throw new Failure(`simulated, with these options: ${[...known.keys()].map(dashed).join(" ")}`, 0);
      if (!found) throw unsupported(`${command.name} ${option}`);
      const value = found.takes === "nothing" ? "" : (attached ?? (found.takes === "value" ? rest.pop() : ""));
      if (value === undefined) throw new Failure(`option requires an argument: ${option}`);
      this.given.push([found.name, value]);
      return found;
    };
    for (let arg; (arg = rest.pop()) !== undefined && arg !== "--";) {
      if (number && /^-\d+$/.test(arg)) take(`-${number}`, arg.slice(1));
      else if (arg.startsWith("--")) {
        const at = arg.indexOf("=");
        take(at < 0 ? arg : arg.slice(0, at), at < 0 ? undefined : arg.slice(at + 1));
      } else if (arg.startsWith("-") && arg !== "-" && !dashedOperand?.test(arg)) {
        for (let at = 1; at < arg.length; at++) {
          if (take(`-${arg[at]}`, arg.slice(at + 1) || undefined).takes !== "nothing") break;
        }
      } else {
        this.operands.push(arg);
        if (operandsEndOptions) break;
      }
    }
    for (const operand of rest.reverse()) this.operands.push(operand);
    if (this.operands.length > mostOperands)
      throw unsupported(`${command.name} with the extra operand '${this.operands[mostOperands]}'`);
  }

  operandsOr(fallback: string): string[] {
    return this.operands.length > 0 ? this.operands : [fallback];
  }

  has(...names: string[]): boolean {
    return this.last(...names) !== undefined;
  }

  /** Which of `names` was given last. */
  last(...names: string[]): string | undefined {
    return this.given.findLast(([name]) => names.includes(name))?.[0];
  }

  get(name: string): string | undefined {
    return this.all(name).at(-1);
  }

  all(wanted: string): string[] {
    return this.given.filter(([name]) => name === wanted).map(([, value]) => value);
  }

  count(name: string): number | undefined {
    const value = this.get(name);
    return value === undefined ? undefined : parseCount(value);
  }
}

/** For a command that has no options, but takes `--`. */
export const withoutDashes = (args: readonly string[]): readonly string[] => (args[0] === "--" ? args.slice(1) : args);

/** Such as `12`, `4K` or `1MB`. */
export function parseCount(text: string): number {
  const [, digits, unit, decimal] = /^(\d+)(?:([kKMG])(?:iB|(B))?)?$/.exec(text) ?? [];
  if (digits === undefined) throw new Failure(`invalid number: '${text}'`);
  return Number(digits) * (decimal ? 1000 : 1024) ** (unit ? "KMG".indexOf(unit.toUpperCase()) + 1 : 0);
}
