import { shellQuote } from "../../src/core/shell-quote.ts";
import type { ShellState } from "../../src/tools/machine.ts";

export interface ScriptFiles {
  /** Holds the command, which can be too long for an argument. */
  command: string;
  /** Gets the directory and the exported variables. */
  state: string;
}

/**
 * The script that runs a command and reports the shell's state, however the command ends: by its last line, by `exit`,
 * or by `set -e`. The first two do not rely on the EXIT trap, which the command may replace.
 *
 * It starts no process, works under any shell options and stays out of `set -x` traces. It is one line, so that line
 * numbers in errors are the command's own.
 */
export function wrapperScript(files: ScriptFiles, mark: number): string {
  const state = shellQuote(files.state);
  // `&& :` passes the status on without tripping `set -e`.
  const report = "{ __belay_report $? && :; } 2>/dev/null";
  return [
    `ulimit -S -x ${mark} 2>/dev/null;`,
    "__belay_report() {",
    "  local __belay_name __belay_names;",
    `  [[ $BASHPID == $$ ]] && builtin compgen -e >|${state} && builtin mapfile -t __belay_names <${state} && {`,
    '    builtin printf "%s\\0" "${PWD-}";',
    '    for __belay_name in "${__belay_names[@]}"; do',
    '      builtin printf "%s=%s\\0" "$__belay_name" "${!__belay_name-}";',
    "    done;",
    "    builtin printf end;",
    `  } >|${state};`,
    '  return "$1";',
    "};",
    `exit() { ${report}; builtin exit "$@"; };`,
    `trap ${shellQuote(report)} EXIT;`,
    `eval "$(<${shellQuote(files.command)})";`,
    report,
  ].join(" ");
}

/** Undefined if the report is incomplete. */
export function parseState(report: string): ShellState | undefined {
  const [directory, ...entries] = report.split("\0");
  if (entries.pop() !== "end" || !directory?.startsWith("/")) return undefined;
  const pairs = entries.map((entry): [string, string] => {
    const equals = entry.indexOf("=");
    return [entry.slice(0, equals), entry.slice(equals + 1)];
  });
  return { directory, variables: Object.fromEntries(pairs) };
}
