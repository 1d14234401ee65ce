import type { DiffPage, FileChange } from "../../src/protocol/workspace.ts";
import { relativePath, sessionRoute } from "../client/workspace.ts";
import type { Style, Terminal } from "../output/terminal.ts";
import { showPath } from "../output/text.ts";
import type { DiffOptions } from "../usage/past.ts";
import type { Context } from "./context.ts";
import { EXIT } from "./exit.ts";

const STYLES: Record<string, Style> = { "+": "green", "-": "red", "@": "cyan" };

/** Says what a patch cannot. */
function headingOf({ path, change, before, after, patch }: FileChange): string {
  const remarks = [
    before && after && before.mode !== after.mode && `mode ${before.mode.toString(8)} to ${after.mode.toString(8)}`,
    after?.target != null && `a link to ${showPath(after.target)}`,
    patch === null && (after ?? before)?.type === "file" && "not shown as text",
  ].filter(Boolean);
  return `${change} ${showPath(path)}${remarks.length > 0 ? ` (${remarks.join(", ")})` : ""}`;
}

function show(terminal: Terminal, file: FileChange, { summary }: DiffOptions): void {
  terminal.value(file);
  terminal.line(headingOf(file), summary ? undefined : "bold");
  if (summary || !file.patch) return;
  for (const line of file.patch.split(/(?<=\n)/)) terminal.content(line, STYLES[line.charAt(0)]);
}

export async function diff(context: Context, sessionId: string, path: string, options: DiffOptions): Promise<number> {
  const { api, terminal } = context;
  const query = { from: options.from, to: options.to, path: relativePath(path) };
  let changes = 0;
  let page: string | undefined;
  do {
    const request = { query: { ...query, page } };
    const { data, next_page } = await api.call(() => api.sdk.get<DiffPage>(sessionRoute(sessionId, "diff"), request));
    for (const file of data) show(terminal, file, options);
    changes += data.length;
    page = next_page ?? undefined;
  } while (page !== undefined);
  if (changes === 0) terminal.note("No file differs.");
  return EXIT.ok;
}
