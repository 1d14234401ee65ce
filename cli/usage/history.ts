// The commands that look at a session's past, or go back to it.

import { type Command, Option } from "commander";
import { clientCommand, notBlank, perform, performTask, sessionCommand } from "./client-command.ts";

export function traceCommand(): Command {
  const help = `
Examples:
  belay trace SESSION --content
  belay trace SESSION --json > trace.json       OTLP JSON, for a trace viewer`;
  return sessionCommand("trace", "Show where a session's time and tokens went, as a waterfall.", help)
    .option("--content", "add what was written: commands, and with --json also messages and results")
    .action(perform(() => import("../commands/trace.ts"), "trace"));
}

export function historyCommand(): Command {
  const help = `
Examples:
  belay history SESSION
  belay history SESSION --files --json | jq -r .event_id

\`files\`, \`diff\`, \`fork\` and \`rewind\` take the ids in the EVENT column.`;
  return sessionCommand("history", "List the points of a session that you can go back to.", help)
    .option("--files", "only the points at which files changed")
    .action(perform(() => import("../commands/history.ts"), "history"));
}

export function filesCommand(): Command {
  const help = `
Examples:
  belay files SESSION                         list /workspace
  belay files SESSION src/app.ts --at EVENT   print a file as it was then
  belay files SESSION dist --save out         download a folder, without .git, replacing nothing
  belay files SESSION --tar > all.tar         download all of it
  belay files SESSION /mnt/session/outputs --save out

No sandbox is started. Exits with 1 if a file could not be saved.`;
  return sessionCommand("files", "List, print or download a session's files, now or at any event.", help)
    .argument("[path]", "a file or a folder in /workspace, or in /mnt/session/outputs")
    .option("--at <event>", "as it was just after this event, from `belay history`", notBlank)
    .option("--save <folder>", "download the folder into this one", notBlank)
    .addOption(new Option("--tar", "write the folder to stdout as a tar").conflicts(["save", "json"]))
    .action(perform(() => import("../commands/files.ts"), "files"));
}

export function diffCommand(): Command {
  const help = `
Examples:
  belay diff SESSION | git apply               take the agent's change
  belay diff SESSION --from EVENT              what has changed since then
  belay diff SESSION src --from A --to B --summary

It leaves out .git and ignored files, and starts no sandbox. Exits with 0 whether or not anything differs.`;
  return sessionCommand("diff", "Show the agent's change, or how the files changed between two events.", help)
    .argument("[path]", "only this file or folder in /workspace")
    .option("--from <event>", "from just after this event, from `belay history` (default: the agent's start)", notBlank)
    .option("--to <event>", "to just after this event (default: now)", notBlank)
    .option("--summary", "only name the files")
    .action(perform(() => import("../commands/diff.ts"), "diff"));
}

/** For a fork or an import. */
function withReplacements(command: Command): Command {
  return command
    .option("--agent <agent>", "go on with this agent: an id or an applied file", notBlank)
    .option("--model <name>", "go on with this model", notBlank)
    .option("--environment <environment>", "go on in this environment: an id or an applied file", notBlank);
}

export function forkCommand(): Command {
  const help = `
Examples:
  belay fork SESSION --at EVENT
  belay fork SESSION --at EVENT --system "$(cat prompt.md)"
  belay chat "$(belay fork SESSION --model openai/gpt-6.2-sol)"

Prints the new session's id. The first session is not touched, and may be running.`;
  return withReplacements(
    sessionCommand("fork", "Start a new session from the conversation and files of another.", help),
  )
    .option("--at <event>", "from just after this event, from `belay history` (default: the newest)", notBlank)
    .option("--system <text>", "go on with this system prompt")
    .action(perform(() => import("../commands/time-travel.ts"), "fork"));
}

export function rewindCommand(): Command {
  const help = `
Example:
  belay rewind SESSION EVENT

Nothing is deleted, so another rewind undoes it. Requests that were sent to the outside stay sent.`;
  return sessionCommand("rewind", "Take an idle session's conversation and files back to an event.", help)
    .argument("<event>", "go to just after this event, from `belay history`", notBlank)
    .action(perform(() => import("../commands/time-travel.ts"), "rewind"));
}

export function exportCommand(): Command {
  const help = `
Example:
  belay export SESSION backup.tar

The file has the conversation and the files at every checkpoint, and no credential. The session may be running.`;
  return sessionCommand("export", "Save a session as one tar, to back it up or to move it.", help)
    .argument("[file]", "a file that does not exist yet (default: SESSION.tar)", notBlank)
    .action(perform(() => import("../commands/export.ts"), "exportSession"));
}

export function importCommand(): Command {
  const help = `
Examples:
  belay import backup.tar
  belay import theirs.tar --agent agents/mine.md --environment offline

Prints the new session's id. With an admin key it runs the file's own agent and environment, unless you name others.`;
  return withReplacements(clientCommand("import", "Start a new session from a tar that `belay export` saved.", help))
    .argument("<file>", "the tar", notBlank)
    .option("--vault <id>", "give it this vault (repeatable)", (id, ids?: string[]) => [...(ids ?? []), notBlank(id)])
    .action(performTask(() => import("../commands/export.ts"), "importSession"));
}
