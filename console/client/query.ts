// TanStack Query cannot queue a reload behind the one in flight: it joins it and misses a write, or starts another each time.
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { sleep } from "../../src/util/deadline.ts";
import { get, list, type Page, type Params, problemOf, withParams, writes } from "./api.ts";

/** How often a visible list is fetched again. */
const POLL_MS = 4000;

/** The least time between two fetches during a burst of changes. */
const REFRESH_GAP_MS = 500;

/** After a failure, `data` is still the last good answer. */
export interface Query<Data> {
  data?: Data;
  problem?: string;
  reload: () => void;
}

interface Freshness {
  /** Refetch every few seconds while the tab is visible. */
  polls?: boolean;
  /** Refetch when this changes. */
  revision?: number;
}

/** Loads what `key` names, and again after each write. One request is in flight at a time. */
export function useQuery<Data>(
  key: string,
  load: () => Promise<Data>,
  { polls, revision }: Freshness = {},
): Query<Data> {
  const [state, setState] = useState<{ key: string; data?: Data; problem?: string }>({ key });
  const latestLoad = useRef(load);
  latestLoad.current = load;
  const reload = useRef(() => {});

  useLayoutEffect(() => {
    const run = { isBusy: false, isWanted: false, isOver: false };
    const read = async (): Promise<void> => {
      const outcome = await latestLoad.current().then(
        (data) => ({ data, problem: undefined }),
        (error: unknown) => ({ problem: problemOf(error) }),
      );
      if (!run.isOver) setState((last) => ({ ...(last.key === key && last), key, ...outcome }));
    };
    const readWhileWanted = async (): Promise<void> => {
      run.isBusy = true;
      while (run.isWanted && !run.isOver) {
        run.isWanted = false;
        await read();
        if (run.isWanted) await sleep(REFRESH_GAP_MS);
      }
      run.isBusy = false;
    };
    reload.current = () => {
      run.isWanted = true;
      if (!run.isBusy) void readWhileWanted();
    };
    const poll = (): void => {
      if (polls && !document.hidden) reload.current();
    };
    const timer = setInterval(poll, POLL_MS);
    const stopListening = writes.listen(reload.current);
    document.addEventListener("visibilitychange", poll);
    return () => {
      run.isOver = true;
      clearInterval(timer);
      stopListening();
      document.removeEventListener("visibilitychange", poll);
    };
  }, [key, polls]);
  useLayoutEffect(() => reload.current(), [key, polls, revision]);

  return { ...(state.key === key && state), reload: () => reload.current() };
}

/** One object of the API. */
export function useResource<Data>(path: string, freshness?: Freshness): Query<Data> {
  return useQuery(path, () => get<Data>(path), freshness);
}

export interface ListQuery<Item> extends Query<Page<Item>> {
  /** Absent at the end of the list. */
  more?: () => void;
}

export function useList<Item>(path: string, params: Params = {}, polls = false): ListQuery<Item> {
  const key = withParams(path, params);
  const [wanted, setWanted] = useState({ key, count: 1 });
  const count = wanted.key === key ? wanted.count : 1;
  const query = useQuery(key, () => list<Item>(path, params, count), { polls, revision: count });
  const { data } = query;
  return data?.next_page ? { ...query, more: () => setWanted({ key, count: data.data.length + 1 }) } : query;
}
