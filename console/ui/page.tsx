import type { ComponentChildren, VNode } from "preact";
import { useEffect } from "preact/hooks";

export function useTitle(title: string): void {
  useEffect(() => {
    document.title = `${title} · Belay`;
  }, [title]);
}

export function Page(props: {
  title: string;
  about?: string;
  actions?: ComponentChildren;
  children: ComponentChildren;
}): VNode {
  useTitle(props.title);
  return (
    <div class="scroller">
      <div class="page">
        <header class="page-head">
          <div>
            <h1>{props.title}</h1>
            {props.about && <p class="muted">{props.about}</p>}
          </div>
          <div class="actions">{props.actions}</div>
        </header>
        {props.children}
      </div>
    </div>
  );
}
