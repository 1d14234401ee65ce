import type { ComponentChildren, VNode } from "preact";

export type Tone = "plain" | "good" | "warn" | "bad";

export function Badge({ tone = "plain", children }: { tone?: Tone; children: ComponentChildren }): VNode {
  return <span class={`badge ${tone}`}>{children}</span>;
}

/** The label and the tone of each status of something. */
export type Statuses<Status extends string> = Record<Status, [label: string, tone: Tone]>;

export function badgeOf([label, tone]: Statuses<string>[string]): VNode {
  return <Badge tone={tone}>{label}</Badge>;
}
