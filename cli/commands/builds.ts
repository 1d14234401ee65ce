import { setTimeout as sleep } from "node:timers/promises";
import { showAge } from "../../src/client/text.ts";
import type { Build } from "../../src/features/prepared/schemas.ts";
import { route } from "../client/api.ts";
import { printList } from "../output/table.ts";
import { resolveId } from "./choose.ts";
import type { Context } from "./context.ts";

const POLL_MS = 1000;

export async function builds(context: Context, environment: string, options: { new?: true }): Promise<void> {
  const id = (await resolveId(context, "environment", environment)) ?? environment;
  const path = route`/v1/belay/environments/${id}/builds`;
  return options.new ? buildNow(context, path) : list(context, path);
}

async function list({ api, terminal }: Context, path: string): Promise<void> {
  const [newest] = await printList(terminal, api.list<Build>(path), {
    cells: {
      BUILD: (b) => b.id,
      STATUS: (b) => b.status,
      AGE: (b) => showAge(b.created_at),
      VERSION: (b) => b.version,
    },
    empty: "No builds yet. The first session starts one, and so does --new.",
  });
  if (newest?.error) terminal.note(newest.error, "yellow");
}

async function buildNow({ api, terminal }: Context, path: string): Promise<void> {
  let build = await api.post<Build>(path);
  const { id } = build;
  terminal.note(`Waiting for ${id}. It goes on if you leave.`);
  while (build.status === "building") {
    await sleep(POLL_MS);
    const found = (await Array.fromAsync(api.list<Build>(path))).find((listed) => listed.id === id);
    if (!found) throw new Error(`${id} has been deleted.`);
    build = found;
  }
  terminal.value(build);
  if (build.error !== null) throw new Error(build.error);
  terminal.line(`${id} is ready.`);
}
