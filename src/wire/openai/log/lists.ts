// Pages of a session's turns, items and subagents. They leave out what a rewind has stepped back over.

import type { AgentSessionItem, Subagent } from "openai/resources/beta/agents/agents";
import type { Turn as TurnView } from "openai/resources/beta/agents/sessions/turns/turns";
import { RequestError } from "../../../core/errors.ts";
import type { Log } from "../../../core/log/log.ts";
import { spansOf } from "../../../core/log/read.ts";
import { type Entry, PRIMARY_THREAD } from "../../../core/log/records.ts";
import { auxiliaryOf } from "../../../core/log/state.ts";
import { threadNumbers } from "../../../core/log/threads.ts";
import { placeIn, subagentId, turnId } from "../ids.ts";
import { type Page, pageAmong, pageOf, type PageQuery, unknownCursor } from "../paging.ts";
import { ITEM_TYPES, itemsOf } from "./items.ts";
import { transitionAt, type Turn, turnsBackFrom, turnsFrom, turnView } from "./turns.ts";
import { subagentView } from "./views.ts";

/** Whose turns or items a request is about. With neither, those of the session's own agent. */
export interface Owner {
  subagent_id?: string | undefined;
  turn_id?: string | undefined;
}

function subagentThreads(log: Log): number[] {
  return threadNumbers(log.state).filter((thread) => thread !== PRIMARY_THREAD && !auxiliaryOf(log.state, thread));
}

export function threadOfOwner(log: Log, { subagent_id }: Owner): number {
  if (subagent_id === undefined) return PRIMARY_THREAD;
  const thread = subagentThreads(log).find((index) => subagentId(log.state.config.id, index) === subagent_id);
  if (thread === undefined) throw new RequestError("not_found", "The session has no subagent with this id.");
  return thread;
}

export function turnStartingAt(log: Log, seq: number): Turn | undefined {
  const entry = log.get(seq);
  if (!entry || auxiliaryOf(log.state, entry.thread) || transitionAt(log, entry).open?.seq !== seq) return undefined;
  return turnsFrom(log, entry.thread, seq).find((turn) => turn.seq === seq);
}

/** A subagent's turn is found without its subagent too, since a stream shows it beside the others. */
export function findTurn(log: Log, owner: Owner): Turn {
  const turn = turnStartingAt(log, placeIn("turn", log.state.config.id, owner.turn_id ?? "")?.seq ?? 0);
  if (turn && (owner.subagent_id === undefined || threadOfOwner(log, owner) === turn.thread)) return turn;
  throw new RequestError("not_found", "The session has no turn with this id.");
}

/** The turns of a thread, from the one after that which began at `afterSeq`. */
export function turnsOf(log: Log, thread: number, order: PageQuery["order"], afterSeq?: number): IteratorObject<Turn> {
  const spans = spansOf(log, { from: 1, to: log.state.seq });
  const turns =
    order === "asc"
      ? turnsFrom(log, thread, afterSeq ?? 1).filter(({ seq }) => seq > (afterSeq ?? 0))
      : turnsBackFrom(log, thread, afterSeq ?? log.state.seq + 1);
  return turns.filter(({ seq }) => spans.some(({ from, to }) => from <= seq && seq <= to));
}

export function listTurns(log: Log, owner: Owner, { after, order, limit }: PageQuery): Promise<Page<TurnView>> {
  const thread = threadOfOwner(log, owner);
  const cursor = after === undefined ? undefined : placeIn("turn", log.state.config.id, after);
  if (cursor === null || (cursor && !log.get(cursor.seq))) throw unknownCursor();
  const turns = turnsOf(log, thread, order, cursor?.seq).map((turn) => turnView(log, turn));
  return pageOf(turns, limit);
}

/** The entry that adds an item. A message or reasoning has its id from the start of its attempt. */
function entryOfItem(log: Log, id: string): Entry {
  const entry = log.get(placeIn("item", log.state.config.id, id)?.seq ?? 0);
  if (!entry) throw unknownCursor();
  if (entry.record.type !== "model.started") return entry;
  const [end] = log.read({ from: entry.seq, thread: entry.thread, types: ["model.finished", "model.failed"] });
  return end ?? entry;
}

function* itemsIn(log: Log, owner: Owner, { after, order }: PageQuery): Generator<AgentSessionItem, void> {
  const only = owner.turn_id === undefined ? null : findTurn(log, owner);
  const thread = only?.thread ?? threadOfOwner(log, owner);
  const descending = order === "desc";
  const cursor = after === undefined ? undefined : entryOfItem(log, after).seq;
  const first = Math.max(only?.seq ?? 1, descending ? 1 : (cursor ?? 1));
  const last = Math.min(only?.end?.seq ?? log.state.seq, descending ? (cursor ?? Infinity) : Infinity);
  const spans = spansOf(log, { from: 1, to: log.state.seq })
    .map(({ from, to }) => ({ from: Math.max(from, first), to: Math.min(to, last) }))
    .filter(({ from, to }) => from <= to);

  let turn: Turn | null = null;
  for (const span of descending ? spans.toReversed().map(({ from, to }) => ({ from: to, to: from })) : spans) {
    for (const entry of log.read({ ...span, descending, thread, types: ITEM_TYPES })) {
      // Backwards, each turn is folded only once.
      if (!descending || !turn || entry.seq < turn.seq) turn = transitionAt(log, entry).open;
      if (!turn || (only && turn.seq !== only.seq)) continue;
      const items = itemsOf({ log, thread, turn_id: turnId(log.state.config.id, turn.seq) }, entry);
      if (descending) items.reverse();
      yield* items.slice(entry.seq === cursor ? items.findIndex(({ id }) => id === after) + 1 : 0);
    }
  }
}

export function listItems(log: Log, owner: Owner, query: PageQuery): Promise<Page<AgentSessionItem>> {
  return pageOf(itemsIn(log, owner, query), query.limit);
}

export function listSubagents(log: Log, query: PageQuery): Promise<Page<Subagent>> {
  const idOf = (thread: number): string => subagentId(log.state.config.id, thread);
  return pageAmong(subagentThreads(log), query, idOf, (thread) => subagentView(log, thread));
}
