import type { ComponentChildren, VNode } from "preact";

export function Facts({ facts }: { facts: [label: string, value: ComponentChildren][] }): VNode {
  return (
    <dl class="facts">
      {facts.map(([label, value]) => (
        <div key={label}>
          <dt>{label}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}
