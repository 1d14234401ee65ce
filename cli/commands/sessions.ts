import { counted, showAge } from "../../src/client/text.ts";
import type { Activity } from "../../src/core/log/standing.ts";
import { LIMITS } from "../../src/limits.ts";
import type { Session } from "../../src/wire/anthropic/schemas/sessions.ts";
import { route } from "../client/api.ts";
import { sessionRoute } from "../client/workspace.ts";
import { BELAY } from "../output/invocation.ts";
import { type LimitOptions, printList } from "../output/table.ts";
import type { Context } from "./context.ts";

interface FilterOptions {
  state?: Activity;
  metadata?: Record<string, string>;
  key?: string;
  title?: string;
}

interface StopOptions extends FilterOptions {
  all?: true;
  job?: string;
}

function stateOf({ archived_at, belay_status: { state, running_jobs: jobs } }: Session): string {
  if (archived_at) return "archived";
  return jobs === 0 ? state : `${state}, ${counted(jobs, "job")}`;
}

/** By the names that the list and a stop both take. */
function filtersOf({ state, metadata = {}, key, title }: FilterOptions): Record<string, string> {
  const pairs = Object.entries(metadata).map(([name, value]) => [`metadata[${name}]`, value]);
  const all = [["belay_state", state], ["belay_key_id", key], ["belay_title", title], ...pairs];
  return Object.fromEntries(all.filter((pair): pair is [string, string] => pair[1] !== undefined));
}

export async function sessions(
  { api, terminal }: Context,
  options: FilterOptions & LimitOptions & { status?: string },
): Promise<void> {
  const { status, limit, all } = options;
  const filters = { ...filtersOf(options), ...(status && { "statuses[]": status }) };
  // One more than is shown tells whether there are more.
  const query = { ...filters, limit: Math.min(all ? Infinity : limit + 1, LIMITS.pageItems), include_archived: all };
  const isFiltered = Object.keys(filters).length > 0;
  await printList(terminal, api.list<Session>("/v1/sessions", query), {
    ...options,
    cells: {
      SESSION: ({ id }) => id,
      STATE: stateOf,
      AGE: ({ created_at }) => showAge(created_at),
      MODEL: ({ agent }) => agent.model.id,
      TITLE: ({ title }) => title ?? "",
      ERROR: ({ belay_status }) => belay_status.error?.message ?? "",
    },
    optional: ["ERROR"],
    empty: isFiltered ? "No session matches." : `No sessions yet. Start one with: ${BELAY} run "a task"`,
  });
}

export async function stop({ api, terminal }: Context, id: string | undefined, options: StopOptions): Promise<void> {
  const filters = filtersOf(options);
  const choices = [id, options.all, Object.keys(filters)[0]].filter((choice) => choice !== undefined);
  if (choices.length !== 1 || (options.job && !id))
    throw new Error("Name a session, or give filters, or --all. --job needs its session.");
  if (id === undefined) {
    const body = options.all ? { all: true } : filters;
    terminal.value(await api.post("/v1/belay/stop", body));
    terminal.note(`The server is stopping them. See what is left with: ${BELAY} sessions --state running`);
    return;
  }
  terminal.value(
    await api.post(sessionRoute(id, options.job === undefined ? "stop" : route`jobs/${options.job}/stop`)),
  );
  terminal.note(
    options.job ? `Stopped ${options.job}.` : `Stopped ${id}. Its files are kept, and a message starts it again.`,
  );
}

export async function archive({ api, terminal }: Context, id: string): Promise<void> {
  terminal.value(await api.call((once) => api.sdk.beta.sessions.archive(id, {}, once)));
  terminal.note(`Archived ${id}. It can still be read.`);
}

export async function remove({ api, terminal }: Context, id: string): Promise<void> {
  terminal.value(await api.call(() => api.sdk.beta.sessions.delete(id)));
  terminal.note(`Deleted ${id}, with its events and files.`);
}
