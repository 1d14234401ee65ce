import { z } from "zod";
import { LIMITS } from "../limits.ts";
import { isBinary, readLines, readStart, requireFile } from "./file-access.ts";
import { LineMatcher } from "./line-matcher.ts";
import { absolutePath, PathInput, shownPath } from "./paths.ts";
import { Page, sliceWhole, withNotes } from "./text.ts";
import { defineTool, success, type ToolContext, ToolError } from "./tool.ts";
import { walk } from "./walk.ts";

const STEPS_BETWEEN_PAUSES = 2_000_000;

/** The part of a long line that is around the match. */
function excerpt(line: string, matchStart: number): string {
  const width = LIMITS.grepShownChars;
  const start = Math.max(0, Math.min(matchStart - Math.floor(width / 3), line.length - width));
  return `${start > 0 ? "…" : ""}${sliceWhole(line, start, start + width)}${start + width < line.length ? "…" : ""}`;
}

/** Habits from other programs that make a valid pattern miss. */
function hintsOnMiss(pattern: string): string[] {
  const escapes = new Set(pattern.match(/\\./g));
  return [
    ...(escapes.has("\\|") ? ["\\| matches a bar. For alternatives, write a|b."] : []),
    ...(escapes.has("\\n") || pattern.includes("\n") ? ["A match cannot span lines."] : []),
  ];
}

class Search {
  readonly page = new Page(LIMITS.grepResults);
  readonly notes = new Set<string>();
  readonly #context: ToolContext;
  readonly #matcher: LineMatcher;
  #bytesRead = 0;
  #nextPause = STEPS_BETWEEN_PAUSES;

  constructor(context: ToolContext, matcher: LineMatcher) {
    this.#context = context;
    this.#matcher = matcher;
  }

  async folder(root: string): Promise<void> {
    for await (const { path, kind, isIgnored } of walk(this.#context, root, this.notes)) {
      if (kind !== "file" || isIgnored) continue;
      try {
        if (!(await this.file(path))) return;
      } catch {
        this.#context.signal.throwIfAborted();
        this.notes.add("Some files could not be read.");
      }
    }
  }

  /** False if the search must stop. */
  async file(path: string): Promise<boolean> {
    const shown = shownPath(this.#context.machine, path);
    let number = 0;
    for await (const lines of readLines(this.#textOf(path), this.#matcher.lineChars)) {
      for (const line of lines) {
        number++;
        if (!this.#line(line, `${shown}:${number}:`)) return false;
        if (this.#matcher.steps >= this.#nextPause) await this.#pause();
      }
    }
    return this.#hasBudget();
  }

  #line(line: string, prefix: string): boolean {
    if (!this.#hasBudget()) return false;
    const at = this.#matcher.find(line);
    if (at < 0 && line.length > this.#matcher.lineChars) {
      this.notes.add(`Some lines were searched only to their first ${this.#matcher.lineChars} characters.`);
    }
    if (at < 0 || this.page.add(prefix + excerpt(line, at))) return true;
    this.notes.add(`These are the first ${this.page.length} matches. Narrow the pattern or the path to see others.`);
    return false;
  }

  /** Ends where the file turns out to be binary. */
  async *#textOf(path: string): AsyncGenerator<Uint8Array> {
    for await (const chunk of this.#context.machine.files.read(path)) {
      this.#context.signal.throwIfAborted();
      this.#bytesRead += chunk.length;
      if (isBinary(chunk) || !this.#hasBudget()) return;
      yield chunk;
    }
  }

  #hasBudget(): boolean {
    // Reading takes far less than matching does.
    if (this.#matcher.steps + this.#bytesRead / 8 <= LIMITS.grepSteps) return true;
    this.notes.add("The search was too large to finish. Give a narrower path, or a pattern with more plain text.");
    return false;
  }

  /** Lets other calls and a cancellation through. */
  async #pause(): Promise<void> {
    this.#nextPause = this.#matcher.steps + STEPS_BETWEEN_PAUSES;
    await new Promise((resolve) => setTimeout(resolve, 0));
    this.#context.signal.throwIfAborted();
  }
}

export const grep = defineTool({
  name: "grep",
  kind: "sandbox_read",
  description:
    "Searches the content of files, and lists matching lines as path:line:text. It skips binary files, and also .git " +
    "and whatever git ignores unless the path names them.",
  input: {
    pattern: z
      .string()
      .min(1)
      .max(LIMITS.patternChars)
      .describe("A regular expression in RE2 syntax, matched against each line. Start with (?i) to ignore case."),
    path: PathInput.optional().describe("One directory or file to search, not a glob. The default is /workspace."),
  },
  async run({ pattern, path = "" }, context) {
    const { files } = context.machine;
    const root = absolutePath(context.machine, path);
    const search = new Search(context, await LineMatcher.compile(pattern));
    if ((await files.stat(root))?.kind === "folder") await search.folder(root);
    else {
      await requireFile(files, root);
      if (isBinary(await readStart(files, root))) throw new ToolError(`${root} is a binary file. Search it with bash.`);
      await search.file(root);
    }
    if (search.page.length > 0) return success(withNotes(search.page.toString(), search.notes));
    return success(withNotes("No matches.", [...search.notes, ...hintsOnMiss(pattern)]));
  },
});
