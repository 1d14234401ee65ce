import type { ComponentChildren, VNode } from "preact";
import type { Query } from "../client/query.ts";
import { Icon } from "./icon.tsx";

export function Loading(): VNode {
  return (
    <p class="state loading" role="status" aria-busy>
      <Icon name="spinner" /> Loading…
    </p>
  );
}

export function Empty({ title, children }: { title: string; children?: ComponentChildren }): VNode {
  return (
    <div class="state">
      <h2>{title}</h2>
      {children}
    </div>
  );
}

export function Problem({ text, retry }: { text: string | null | undefined; retry?: () => void }): VNode | null {
  if (!text) return null;
  return (
    <p class="notice bad" role="alert">
      <span>{text}</span>
      {retry && <button onClick={retry}>Try again</button>}
    </p>
  );
}

/** For a query that has no data yet. */
export function Pending({ query: { problem, reload } }: { query: Query<unknown> }): VNode {
  return problem === undefined ? <Loading /> : <Problem text={problem} retry={reload} />;
}

/** What was last loaded stays on screen under a failure to load it again. */
export function Loaded<Data>(props: { query: Query<Data>; children: (data: Data) => ComponentChildren }): VNode {
  const { data, problem, reload } = props.query;
  return (
    <>
      <Problem text={problem} retry={reload} />
      {data === undefined ? problem === undefined && <Loading /> : props.children(data)}
    </>
  );
}
