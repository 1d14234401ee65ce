import { pipeline } from "node:stream/promises";
import { showPath } from "../../src/client/text.ts";
import type { FileChange } from "../../src/sandbox/workspace/schemas.ts";
import { baselineOf, compare } from "../client/comparison.ts";
import { relativePath, sessionRoute } from "../client/workspace.ts";
import { isText } from "../folder/merge.ts";
import { patchOf, prefixIn } from "../folder/patch.ts";
import { kindOf } from "../folder/plan.ts";
import { agentsWork, extractSides, visibleChanges } from "../folder/work.ts";
import type { Style, Terminal } from "../output/terminal.ts";
import { noteKept } from "./changes.ts";
import type { Context } from "./context.ts";

interface DiffOptions {
  from?: string;
  to?: string;
  summary?: true;
}

const STYLES: Record<string, Style> = { "+": "green", "-": "red", "@": "cyan", d: "bold" };
/** The encoded content of a binary file, up to the next file. */
const BINARY = /^GIT binary patch\n(?:(?!diff --git ).*\n)*/gm;

/** A pipe or a file gets the exact bytes. A terminal gets only what it can safely show. */
async function print(terminal: Terminal, patch: Buffer): Promise<void> {
  if (terminal.out.isTTY !== true) return pipeline([patch], process.stdout, { end: false });
  const text = patch.toString().replace(BINARY, "Binary files differ\n");
  for (const line of text.split(/(?<=\n)/)) terminal.write(line, STYLES[line.charAt(0)]);
}

export async function diff(context: Context, sessionId: string, path = "", options: DiffOptions): Promise<void> {
  const { api, terminal } = context;
  const top = relativePath(path);
  const isAsked = (path: string): boolean => top === "" || `${path}/`.startsWith(`${top}/`);
  const from = options.from ?? (await baselineOf(api, sessionId));
  await using comparison = await compare(api, sessionId, from, options.to);
  const work = options.from === undefined ? await agentsWork(comparison) : undefined;
  const { blobs } = comparison;
  // Only text can hold both sides between conflict markers. Anything else would replace the user's version.
  const unmarked = (work?.changes ?? []).filter(
    ({ path, before, after }) => work?.clashes.includes(path) && !(isText(blobs, before) && isText(blobs, after)),
  );
  const changes = (work?.changes ?? visibleChanges(comparison)).filter(
    (change) => isAsked(change.path) && !unmarked.includes(change),
  );

  noteKept(terminal, work?.kept.filter(isAsked) ?? []);
  for (const path of work?.clashes.filter(isAsked) ?? []) {
    const clash = `The agent stashed or discarded your uncommitted work in ${showPath(path)}, and wrote in its place.`;
    const result = unmarked.some((change) => change.path === path) ? "leaves it out" : "has conflict markers";
    terminal.note(`${clash} The patch ${result}.`, "yellow");
  }
  if (changes.length === 0) terminal.note("No file differs.");
  else if (terminal.json) {
    const paths = new Set(changes.map(({ path }) => path));
    const files = api.list<FileChange>(sessionRoute(sessionId, "diff"), { from, to: options.to, path: top });
    for await (const file of files) if (paths.has(file.path)) terminal.value(file);
  } else if (options.summary) {
    for (const change of changes) terminal.line(`${kindOf(change)} ${showPath(change.path)}`);
  } else {
    await extractSides(comparison, changes);
    const prefix = prefixIn(process.cwd(), comparison.start.manifest);
    await print(terminal, patchOf(changes, blobs, prefix));
  }
}
