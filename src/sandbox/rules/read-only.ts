// The commands that `auto` runs without asking.

import { gitOptions, hasOption } from "./options.ts";
import { isOption, mayHideOption, trustedName, type Word } from "./words.ts";

/** No argument makes one of these write a file or run a program. */
const ALWAYS = new Set(
  (
    ": basename cat cd cksum cmp column comm cut df diff dirname du echo egrep exit expr false fgrep fold grep head id " +
    "jq ls md5sum nl nproc od paste ps pwd readlink realpath rev seq sha1sum sha256sum sha512sum sleep stat tac tail " +
    "tr true type uname wc which whoami base64 printenv"
  ).split(" "),
);

type Check = (args: Word[]) => boolean;

function without(options: string): Check {
  return (args) => !args.some(mayHideOption) && !hasOption(args, options);
}

function all(pattern: RegExp): Check {
  return (args) => args.every(({ text, gaps }) => gaps === "none" && pattern.test(text));
}

const SED_ADDRESS = String.raw`(\d+|\$|/[^/\\\n[]*/)`;
const SED_TEXT = String.raw`([^/\\\n[]|\\[^\n])*`;
/** Printing, deleting, quitting and plain substitution. Other commands, such as `w` and `e`, can write or run. */
const SED_COMMAND = new RegExp(
  String.raw`^ *(${SED_ADDRESS}(,(${SED_ADDRESS}|\+\d+))?)?([pdq=]|s/${SED_TEXT}/${SED_TEXT}/[gipI\d]*)$`,
);

function sed(args: Word[]): boolean {
  const script = args.find((word) => !isOption(word));
  return (
    !args.some(mayHideOption) &&
    all(/^-[nErsz]+$/)(args.filter(isOption)) &&
    script?.gaps === "none" &&
    script.text.split(";").every((command) => SED_COMMAND.test(command))
  );
}

/** A second operand is a file to write. */
function uniq(args: Word[]): boolean {
  return all(/^-[cdiu]+$/)(args.slice(0, -1)) && args.every(({ gaps }) => gaps === "none");
}

/** `-v` can run code, since it evaluates an array subscript. With two arguments, the second can only be an operand. */
function test(args: Word[]): boolean {
  const [operator, operand, ...others] = args.at(-1)?.text === "]" ? args.slice(0, -1) : args;
  const isUnary = /^-[a-uw-z]$/.test(operator?.text ?? "") && operand?.gaps === "value" && others.length === 0;
  return isUnary || without("-v")(args);
}

const gitReader = without("--output --ext-diff --textconv --filters --open-files-in-pager --help");
const gitLister = all(/^(-[alrv]+|--(all|list|remotes|verbose|show-current|merged|no-merged))$/);

function only(action: RegExp): Check {
  return (args) => action.test(args[0]?.text ?? "") && gitReader(args);
}

const GIT = new Map<string, Check>([
  ..."status diff log show blame shortlog describe rev-parse rev-list ls-files ls-tree cat-file merge-base show-ref"
    .split(" ")
    .map((name): [string, Check] => [name, gitReader]),
  ["grep", (args) => gitReader(args) && !hasOption(args, "-O")],
  ["branch", gitLister],
  ["tag", all(/^(-l|--list)$/)],
  ["remote", all(/^(-v|--verbose)$/)],
  ["stash", only(/^(list|show)$/)],
  ["worktree", only(/^list$/)],
]);

function git(args: Word[]): boolean {
  const options = gitOptions(args);
  if (options === null || ![...options.given.keys()].every((name) => /^(-C|-P|--no-.*|--version)$/.test(name))) {
    return false;
  }
  if ([...options.given.values()].some((value) => value?.gaps === "names")) return false;
  const [subcommand, ...rest] = options.rest;
  return subcommand === undefined || (GIT.get(subcommand.text)?.(rest) ?? false);
}

const GUARDED = new Map<string, Check>(
  Object.entries({
    git,
    sed,
    uniq,
    test,
    "[": test,
    find: without("-exec -execdir -ok -okdir -delete -fls -fprint -fprint0 -fprintf"),
    sort: without("-o -T --output --compress-program --temporary-directory"),
    rg: without("-z --pre --hostname-bin --search-zip"),
    tree: without("-o -R"),
    file: without("-C -z -Z --compile --uncompress --uncompress-noreport"),
    date: all(/^(\+|-u$|-R$|-I|--utc$|--iso-8601)/),
    // `-v` and `%n` assign to a variable.
    printf: ([format]) => format?.gaps === "none" && !isOption(format) && !/%[^a-zA-Z%]*[hjlLtz]*n/.test(format.text),
    read: all(/^(-r|[a-z]+)$/),
    set: all(/^([-+][euxo]+|pipefail)$/),
  } satisfies Record<string, Check>),
);

export function isReadOnly([program, ...args]: Word[]): boolean {
  const name = program ? trustedName(program) : "";
  return ALWAYS.has(name) || (GUARDED.get(name)?.(args) ?? false);
}

/** Other variables, such as `PATH` or `GIT_EXTERNAL_DIFF`, can make a command that reads run something else. */
export function isHarmlessVariable(name: string): boolean {
  return /^([a-z][a-z\d]*|LANG|LC_[A-Z]+|TZ|IFS|CI|NO_COLOR|COLUMNS)$/.test(name);
}
